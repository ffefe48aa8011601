//go:build linux && long

package jobs

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

func TestMessagePastTwoGibibytes(t *testing.T) {
	const size, period = 1<<31 + 8, 251
	pattern := make([]byte, period<<12)
	for i := range pattern {
		pattern[i] = byte(i % period)
	}
	body := func(c *mpi.Comm) error {
		data := make([]byte, size)
		if c.Rank() == 0 {
			for at := 0; at < size; at += len(pattern) {
				copy(data[at:], pattern)
			}
			return errors.Join(c.Send(mpi.Slice(data), 1, 0), c.Bcast(mpi.Slice(data), 0))
		}
		check := func() error {
			for at := 0; at < size; at += len(pattern) {
				if piece := data[at:min(at+len(pattern), size)]; !bytes.HasPrefix(pattern, piece) {
					return fmt.Errorf("the bytes from %d are wrong", at)
				}
			}
			clear(data)
			return nil
		}
		status, err := c.Recv(mpi.Slice(data), 0, 0)
		if status.Count != size {
			return fmt.Errorf("the count is %d, %w", status.Count, err)
		}
		return errors.Join(err, check(), c.Bcast(mpi.Slice(data), 0), check())
	}
	for _, btl := range transports {
		t.Run(btl, func(t *testing.T) { testjob.Run(t, 2, body, "btl="+btl) })
	}
}
