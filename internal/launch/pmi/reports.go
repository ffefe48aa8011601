package pmi

import (
	"encoding/json"
	"io"

	"github.com/mica-mpi/mica/internal/diagnose/hang"
)

// On the report socket a request is one byte, and its answer one JSON value.
const maxReportBytes = 1 << 20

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
