package ompiinfo

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/comm/dispatch"
	"github.com/mica-mpi/mica/internal/session"
	"github.com/mica-mpi/mica/params"
)

// explanation is what the world communicator of a job would choose.
type explanation struct {
	Ranks int `json:"ranks"`
	Bytes int `json:"bytes"`
	// Transport is the btl from the first rank to the last.
	Transport string `json:"transport"`
	// Enabled has the highest priority first.
	Enabled  []offer   `json:"enabled"`
	Declined []decline `json:"declined"`
	Slots    []slot    `json:"slots"`
}

type offer struct {
	Component string `json:"component"`
	Priority  int    `json:"priority"`
}

type decline struct {
	Component string `json:"component"`
	Reason    string `json:"reason"`
}

type slot struct {
	Name string `json:"slot"`
	// Component and Algorithm are empty if nothing fills the slot.
	Component string `json:"component"`
	Algorithm string `json:"algorithm"`
	// Beats fill the slot at a lower priority. LeftBy outrank the winner, but do not fill it.
	Beats  []string `json:"beats"`
	LeftBy []string `json:"left_by"`
}

// explain starts such a job and looks, so it cannot disagree with a real one.
func explain(ranks, bytes int, sources params.Sources, stderr io.Writer) (explanation, error) {
	e := explanation{Ranks: ranks, Bytes: bytes, Enabled: []offer{}, Declined: []decline{}}
	options := session.Options{Sources: sources, Logger: slog.New(slog.NewTextHandler(stderr, nil))}
	err := session.Rehearse(ranks, options, func(s *session.Session) error {
		if s.Job.Rank == 0 {
			e.Transport = s.Transport(ranks - 1)
			e.read(s.World)
		}
		return nil
	})
	if err != nil {
		return e, fmt.Errorf("a job of %d would not start: %w", ranks, err)
	}
	return e, nil
}

func (e *explanation) read(world *dispatch.Comm) {
	var enabled []dispatch.Verdict
	for _, v := range slices.Backward(world.Verdicts) {
		if v.Declined != "" {
			e.Declined = append(e.Declined, decline{v.Name, v.Declined})
		} else {
			e.Enabled, enabled = append(e.Enabled, offer{v.Name, v.Priority}), append(enabled, v)
		}
	}
	for _, form := range dispatch.Forms {
		for op := range coll.Operations() {
			s := slot{op.Slot(form), world.Provider(op, form), world.Algorithm(op, form, e.Bytes), []string{}, []string{}}
			outranks := true
			for _, v := range enabled {
				switch {
				case v.Name == s.Component:
					outranks = false
				case outranks:
					s.LeftBy = append(s.LeftBy, v.Name)
				case coll.Table(v.Module.Slots).Fills(op, form):
					s.Beats = append(s.Beats, v.Name)
				}
			}
			e.Slots = append(e.Slots, s)
		}
	}
}

func (e explanation) pretty(w io.Writer) {
	fmt.Fprintf(w, "Processes: %d, on one node, over btl %s. Bytes: %d. Reductions: Sum of float64.\n\n", e.Ranks, e.Transport, e.Bytes)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "COMPONENT\tVERDICT")
	for _, o := range e.Enabled {
		fmt.Fprintf(table, "%s\tenabled with priority %d\n", o.Component, o.Priority)
	}
	for _, d := range e.Declined {
		fmt.Fprintf(table, "%s\tdeclined: %s\n", d.Component, oneLine(d.Reason))
	}
	fmt.Fprintln(table, "\nSLOT\tCOMPONENT\tALGORITHM\tOTHERS")
	for _, s := range e.Slots {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", s.Name, cmp.Or(s.Component, "none"), cmp.Or(oneLine(s.Algorithm), "-"), e.others(s))
	}
	_ = table.Flush() // w keeps its first error for the final flush
}

func (e explanation) others(s slot) string {
	var declined, clauses []string
	for _, d := range e.Declined {
		declined = append(declined, d.Component)
	}
	clause := func(verb string, names []string) {
		if len(names) > 0 {
			clauses = append(clauses, verb+" "+strings.Join(names, ", "))
		}
	}
	clause("beats", s.Beats)
	clause("not offered by", s.LeftBy)
	clause("declined by", declined)
	return cmp.Or(strings.Join(clauses, "; "), "-")
}

func (e explanation) parsable(w io.Writer) {
	fields(w, "explain:ranks", strconv.Itoa(e.Ranks))
	fields(w, "explain:bytes", strconv.Itoa(e.Bytes))
	fields(w, "explain:transport", e.Transport)
	for _, o := range e.Enabled {
		fields(w, "explain:component", o.Component, "priority", strconv.Itoa(o.Priority))
	}
	for _, d := range e.Declined {
		fields(w, "explain:component", d.Component, "declined", d.Reason)
	}
	for _, s := range e.Slots {
		fields(w, "explain:slot", s.Name, "component", s.Component)
		fields(w, "explain:slot", s.Name, "algorithm", s.Algorithm)
		fields(w, "explain:slot", s.Name, "beats", strings.Join(s.Beats, ","))
		fields(w, "explain:slot", s.Name, "left_by", strings.Join(s.LeftBy, ","))
	}
}
