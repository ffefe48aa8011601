package session

import (
	"fmt"
	"os"
	"strings"
)

// showParams prints, once for the job, what mpi_show_mca_params asks for.
func (s *Session) showParams() {
	filter := s.Reporting.ShowParams.Get()
	if len(filter) == 0 || s.Job.Rank != 0 || s.options.dryRun {
		return
	}
	var lines strings.Builder
	for _, d := range s.Params.Values().Describe() {
		if filter.admits(d.Source) {
			fmt.Fprintf(&lines, "%s=%s (%s)\n", d.Name, strings.ReplaceAll(d.Value, "\n", `\n`), d.Source)
		}
	}
	fmt.Fprint(os.Stderr, lines.String())
}
