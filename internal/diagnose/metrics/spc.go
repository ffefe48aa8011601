package metrics

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/internal/diagnose/calls"
)

const spcPrefix = "OMPI_SPC_"

// SPCs is a choice among Open MPI's software performance counters.
type SPCs struct {
	all   bool
	names []string
}

type spc struct {
	name  string
	value uint64
}

func readSPCs(counts *calls.Counts, now Reading) (all []spc) {
	for id := range calls.ID(calls.Count()) {
		all = append(all, spc{spcPrefix + strings.ToUpper(id.Label()), counts[id].Load()})
	}
	var sent, received uint64
	for _, t := range now.Traffic {
		sent, received = sent+t.BytesSent, received+t.BytesReceived
	}
	return append(all,
		spc{spcPrefix + "BYTES_SENT_USER", now.UserBytesSent},
		spc{spcPrefix + "BYTES_SENT_MPI", sent - min(sent, now.UserBytesSent)},
		spc{spcPrefix + "BYTES_RECEIVED_USER", now.UserBytesReceived},
		spc{spcPrefix + "BYTES_RECEIVED_MPI", received - min(received, now.UserBytesReceived)},
		spc{spcPrefix + "UNEXPECTED", now.UnexpectedTotal})
}

// ParseSPCs reads "all" or a comma list of counters.
func ParseSPCs(text string) (chosen SPCs, err error) {
	for name := range strings.SplitSeq(strings.ToUpper(text), ",") {
		switch name = strings.TrimSpace(name); {
		case name == "":
		case name == "ALL":
			chosen.all = true
		case slices.ContainsFunc(readSPCs(new(calls.Counts), Reading{}), func(c spc) bool { return c.name == name }):
			chosen.names = append(chosen.names, name)
		default:
			return SPCs{}, fmt.Errorf("%.100q is no counter; give all, or names of %s plus a call in capitals, such as %[2]sIALLGATHERV, "+
				"or plus BYTES_{SENT,RECEIVED}_{USER,MPI} or UNEXPECTED", name, spcPrefix)
		}
	}
	return chosen, nil
}

// Any reports whether some counter is chosen.
func (s SPCs) Any() bool { return s.all || len(s.names) > 0 }

// Dump returns a line for each counter that was named, or under "all" is not zero.
func (s SPCs) Dump(rank int, counts *calls.Counts, now Reading) string {
	var lines strings.Builder
	for _, c := range readSPCs(counts, now) {
		if s.all && c.value > 0 || slices.Contains(s.names, c.name) {
			fmt.Fprintf(&lines, "rank %d: %s -> %d\n", rank, c.name, c.value)
		}
	}
	return lines.String()
}
