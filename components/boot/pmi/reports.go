package pmi

import (
	"errors"
	"io"
	"os"

	"github.com/mica-mpi/mica/framework/boot"
)

// Supervise answers mpirun's requests for a hang report, from a goroutine that lasts
// until Finalize. That goroutine also ends the process if mpirun vanishes without
// having done so. Under other launchers it does nothing.
func (c *client) Supervise(rank *boot.Rank) {
	if c.reports == nil {
		return
	}
	c.reporting.Go(func() {
		for {
			_, err := c.reports.Read(make([]byte, 1))
			if errors.Is(err, io.EOF) {
				os.Exit(1)
			}
			if err == nil {
				_, err = c.reports.Write(rank.Report())
			}
			if err != nil {
				return
			}
		}
	})
}
