package session

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/internal/diagnose/metrics"
	"github.com/mica-mpi/mica/internal/diagnose/metrics/address"
	"github.com/mica-mpi/mica/params"
)

// Reporting is the parameters that make a job tell about itself.
type Reporting struct {
	MetricsAddress *params.Param[address.Address]
	SPCs           *params.Param[metrics.SPCs]
	DumpSPCs       *params.Param[bool]
	ShowParams     *params.Param[sourceFilter]
}

func registerReporting(set *params.Set) Reporting {
	r := set.For("mpi", "")
	return Reporting{
		MetricsAddress: params.Parsed(set.For("metrics", ""), params.Spec{
			Name: "address", Level: 1,
			Help: "Serve Prometheus metrics at /metrics, and the list of all ranks at /targets, on this host:port, the port raised by the rank's number on its node. " +
				"A bare port means loopback. Empty is off.",
		}, "", address.Parse),
		SPCs: params.Parsed(r, params.Spec{
			Name: "spc_attach", Level: 4,
			Help: "The counters to keep for mpi_spc_dump_enabled: all, or a comma list such as OMPI_SPC_BCAST,OMPI_SPC_BYTES_SENT_USER.",
		}, "", metrics.ParseSPCs),
		DumpSPCs: r.Bool(params.Spec{
			Name: "spc_dump_enabled", Level: 4,
			Help: "Make each rank print the counters of mpi_spc_attach on standard error in Finalize.",
		}, false),
		ShowParams: params.Parsed(r, params.Spec{
			Name: "show_mca_params", Level: 3,
			Help: "Make rank 0 print parameters on standard error at start-up: all, or those from a comma list of the sources " +
				"default, file, api and enviro, which includes the command line.",
		}, "", parseSourceFilter),
	}
}

func (r Reporting) warnings() []string {
	switch attached, dumped := r.SPCs.Get().Any(), r.DumpSPCs.Get(); {
	case attached && !dumped:
		return []string{fmt.Sprintf("%s (from %s) shows nothing without %s=true", r.SPCs.Name(), r.SPCs.Source(nil), r.DumpSPCs.Name())}
	case dumped && !attached:
		return []string{fmt.Sprintf("%s (from %s) shows nothing without %s=all or a list", r.DumpSPCs.Name(), r.DumpSPCs.Source(nil), r.SPCs.Name())}
	}
	return nil
}

// sourceFilter picks parameters by how their source begins.
type sourceFilter []string

var sourceWords = map[string]sourceFilter{
	"": nil, "0": nil, "all": {""}, "1": {""},
	"default": {"default"}, "file": {"file"}, "api": {"API"},
	"enviro": fromOutside, "env": fromOutside, "environment": fromOutside,
}

// The launcher turns its command line into environment, so the two go together.
var fromOutside = sourceFilter{"environment", "command line"}

func parseSourceFilter(text string) (filter sourceFilter, err error) {
	for word := range strings.SplitSeq(strings.ToLower(text), ",") {
		sources, known := sourceWords[strings.TrimSpace(word)]
		if !known {
			return nil, fmt.Errorf("%.100q is no source; give all, or a comma list of default, file, api and enviro", word)
		}
		filter = append(filter, sources...)
	}
	return filter, nil
}

// admits reports whether a parameter from source is picked.
func (f sourceFilter) admits(source string) bool {
	return slices.ContainsFunc(f, func(start string) bool { return strings.HasPrefix(source, start) })
}
