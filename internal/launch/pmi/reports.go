package pmi

import (
	"encoding/json"
	"errors"
	"io"
	"os"

	"github.com/mica-mpi/mica/internal/diagnose/hang"
)

// On the report socket a request is one byte, and its answer one JSON value.
const maxReportBytes = 1 << 20

// ServeReports answers mpirun's requests for a hang report, by calling report
// from a goroutine that lasts until Finalize. That goroutine also ends the
// process if mpirun vanishes without having done so. Call it at most once;
// under other launchers it does nothing.
func (c *Client) ServeReports(report func() hang.Report) {
	if c.reports == nil {
		return
	}
	c.reporting.Go(func() {
		for {
			_, err := c.reports.Read(make([]byte, 1))
			if errors.Is(err, io.EOF) {
				os.Exit(1)
			}
			if err != nil || json.NewEncoder(c.reports).Encode(report()) != nil {
				return
			}
		}
	})
}

// RequestReport asks the rank at the other end of a report socket what it is
// doing. The caller bounds the wait.
func RequestReport(socket io.ReadWriter) (hang.Report, error) {
	var report hang.Report
	if _, err := socket.Write([]byte{'?'}); err != nil {
		return report, err
	}
	err := json.NewDecoder(io.LimitReader(socket, maxReportBytes)).Decode(&report)
	return report, err
}
