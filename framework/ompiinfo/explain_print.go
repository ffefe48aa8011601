package ompiinfo

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
)

func (e explanation) pretty(w io.Writer) {
	where := "one node"
	if e.Nodes > 1 {
		where = fmt.Sprintf("%d nodes %s", e.Nodes, mappings[e.MapBy])
	}
	fmt.Fprintf(w, "Processes: %d, on %s, over %s %s. Bytes: %d. Reductions: Sum of float64.\n\n", e.Ranks, where, e.transportFramework, e.Transport, e.Bytes)
	e.tables(w)
	for _, l := range e.Levels {
		fmt.Fprintf(w, "\nLevel %q of %s. Processes: %d, over %s %s.\n\n", l.Name, l.Component, l.Ranks, e.transportFramework, l.Transport)
		l.tables(w)
	}
	for _, other := range e.Others {
		fmt.Fprintf(w, "\nFramework %s, chosen for each %s:\n\n", other.Framework, other.ChosenFor)
		other.tables(w)
	}
}

func (e selection) tables(w io.Writer) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "COMPONENT\tVERDICT")
	for _, o := range e.Enabled {
		fmt.Fprintf(table, "%s\tenabled with priority %d\n", o.Component, o.Priority)
	}
	for _, d := range e.Declined {
		fmt.Fprintf(table, "%s\tdeclined: %s\n", d.Component, oneLine(d.Reason))
	}
	if len(e.Slots) > 0 {
		fmt.Fprintln(table, "\nSLOT\tCOMPONENT\tALGORITHM\tOTHERS")
	}
	for _, s := range e.Slots {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", s.Name, cmp.Or(s.Component, "none"), cmp.Or(oneLine(s.Algorithm), "-"), e.others(s))
	}
	_ = table.Flush() // w keeps its first error for the final flush
}

func (e selection) others(s slot) string {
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
	fields(w, "explain:nodes", strconv.Itoa(e.Nodes))
	fields(w, "explain:map_by", e.MapBy)
	fields(w, "explain:bytes", strconv.Itoa(e.Bytes))
	fields(w, "explain:transport", e.Transport)
	e.lines(w, "explain")
	for _, l := range e.Levels {
		prefix := "explain:level:" + l.Component + ":" + strings.ReplaceAll(oneLine(l.Name), ":", " ")
		fields(w, prefix, "ranks", strconv.Itoa(l.Ranks))
		fields(w, prefix, "transport", l.Transport)
		l.lines(w, prefix)
	}
	for _, other := range e.Others {
		other.lines(w, "explain:"+other.Framework)
	}
}

func (e selection) lines(w io.Writer, prefix string) {
	for _, o := range e.Enabled {
		fields(w, prefix, "component", o.Component, "priority", strconv.Itoa(o.Priority))
	}
	for _, d := range e.Declined {
		fields(w, prefix, "component", d.Component, "declined", d.Reason)
	}
	for _, s := range e.Slots {
		fields(w, prefix, "slot", s.Name, "component", s.Component)
		fields(w, prefix, "slot", s.Name, "algorithm", s.Algorithm)
		fields(w, prefix, "slot", s.Name, "beats", strings.Join(s.Beats, ","))
		fields(w, prefix, "slot", s.Name, "left_by", strings.Join(s.LeftBy, ","))
	}
}
