package pmi

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/mica-mpi/mica/framework/boot/pmiwire"
	"github.com/mica-mpi/mica/internal/diagnose/hang"
)

// On the report socket a request is one byte, and its answer one JSON value.
const maxReportBytes = 1 << 20

// AnnounceDeath tells the rank at the other end of a report socket how another has died.
func AnnounceDeath(socket io.Writer, rank int, how string) {
	_, _ = fmt.Fprintf(socket, "%c%d %s\n", pmiwire.DeathMark, rank, how) // the reader may be dead too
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
