//go:build long

package adapt_test

import (
	"fmt"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

func TestIbcastPast2GiB(t *testing.T) {
	const n = 1<<31 + 8
	buffers := [2][]byte{make([]byte, n), make([]byte, n)}
	for i := range buffers[0] {
		buffers[0][i] = byte(i % 251)
	}
	for _, settings := range []string{"", "bcast_segment_size=0"} {
		clear(buffers[1])
		runRanks(t, 2, settings, func(c *mpi.Comm) error {
			s := buffers[c.Rank()]
			if err := wait(c.Ibcast(mpi.Slice(s), 0)); err != nil {
				return err
			}
			if s[n-1] != 194 {
				return fmt.Errorf("the last byte is %d, want 194", s[n-1])
			}
			return same(s, buffers[0])
		})
	}
}
