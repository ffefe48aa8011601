// Package hang describes what stuck ranks are doing, one rank at a time and
// for a whole job.
package hang

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Bounds that keep the summary of a large job readable.
const (
	maxGroups        = 8  // distinct activities named
	maxRanges        = 8  // runs of ranks named in one list
	maxDetailedRanks = 8  // ranks whose details are shown
	maxSites         = 64 // places in the program that are named
	maxDetails       = 24 // lines shown for one rank
)

// Report is one rank's account of what it is doing.
type Report struct {
	Rank int
	// Activity completes "rank 3 is ...": "in Recv from 0, tag 7", "outside MPI".
	Activity string
	// Details has a line each for the rank's blocked calls, what it awaits, its
	// unmatched messages and its last collectives.
	Details []string
	// Sites are where the program made those calls: "Recv at /src/app/main.go:27".
	Sites []string `json:",omitempty"`
}

// String returns the activity, then the details on indented lines, with no
// final newline.
func (r Report) String() string {
	lines := r.Details
	if len(lines) == 0 || !strings.HasPrefix(lines[0], r.Activity+" at ") { // else it would be said twice
		lines = slices.Concat([]string{r.Activity}, lines)
	}
	return fmt.Sprintf("rank %d is %s", r.Rank, strings.Join(lines, "\n  "))
}

// LogValue gives the details on one line, for a message that names the activity.
// A handler that wants the whole report finds it as the attribute's value.
func (r Report) LogValue() slog.Value { return slog.StringValue(strings.Join(r.Details, "; ")) }

// group is the ranks, ascending, that share an activity.
type group struct {
	activity string
	ranks    []int
}

// Summarize merges the reports of a job of size ranks. The first line says who
// is doing what, the commonest activity first, and who did not answer. Then
// come the odd one out, if there is one, the ranks at each site, and the details,
// the rarest activity first. There is no final newline.
func Summarize(reports []Report, size int) string {
	byRank := make(map[int]Report, len(reports))
	for _, r := range reports {
		byRank[r.Rank] = r
	}
	groups, silent := groupByActivity(byRank, size)
	lines := []string{headline(groups, silent)}
	if odd, ok := oddOneOut(groups, silent); ok {
		lines = append(lines, fmt.Sprintf("rank %d is the odd one out", odd))
	}
	return strings.Join(slices.Concat(lines, sites(byRank), details(groups, byRank)), "\n")
}

// sites has a line for each site, the one with the fewest ranks first.
func sites(byRank map[int]Report) (lines []string) {
	ranks := map[string][]int{}
	for _, rank := range slices.Sorted(maps.Keys(byRank)) {
		for _, site := range byRank[rank].Sites {
			ranks[site] = append(ranks[site], rank)
		}
	}
	sorted := slices.SortedFunc(maps.Keys(ranks), func(a, b string) int {
		return cmp.Or(len(ranks[a])-len(ranks[b]), ranks[a][0]-ranks[b][0], strings.Compare(a, b))
	})
	for _, site := range sorted[:min(len(sorted), maxSites)] {
		lines = append(lines, NameRanks(ranks[site])+": "+site)
	}
	if extra := len(sorted) - maxSites; extra > 0 {
		lines = append(lines, fmt.Sprintf("(%d more sites left out)", extra))
	}
	return lines
}

func groupByActivity(byRank map[int]Report, size int) (groups []group, silent []int) {
	ranks := map[string][]int{}
	for rank := range size {
		if r, ok := byRank[rank]; ok {
			ranks[r.Activity] = append(ranks[r.Activity], rank)
		} else {
			silent = append(silent, rank)
		}
	}
	for activity, members := range ranks {
		groups = append(groups, group{activity, members})
	}
	slices.SortFunc(groups, func(a, b group) int {
		return cmp.Or(len(b.ranks)-len(a.ranks), a.ranks[0]-b.ranks[0])
	})
	return groups, silent
}

func headline(groups []group, silent []int) string {
	var clauses []string
	for _, g := range groups[:min(len(groups), maxGroups)] {
		verb := " are "
		if len(g.ranks) == 1 {
			verb = " is "
		}
		clauses = append(clauses, NameRanks(g.ranks)+verb+g.activity)
	}
	if len(groups) > maxGroups {
		var rest []int
		for _, g := range groups[maxGroups:] {
			rest = append(rest, g.ranks...)
		}
		slices.Sort(rest)
		clauses = append(clauses, NameRanks(rest)+" elsewhere")
	}
	if len(silent) > 0 {
		clauses = append(clauses, NameRanks(silent)+" did not answer")
	}
	return strings.Join(clauses, "; ")
}

// oddOneOut finds the one rank that differs from all the others, which agree.
func oddOneOut(groups []group, silent []int) (rank int, ok bool) {
	if len(groups) == 0 || len(groups[0].ranks) < 2 {
		return 0, false
	}
	others := slices.Clone(silent)
	for _, g := range groups[1:] {
		others = append(others, g.ranks...)
	}
	if len(others) != 1 {
		return 0, false
	}
	return others[0], true
}

func details(groups []group, byRank map[int]Report) []string {
	var detailed []Report
	for _, g := range slices.SortedStableFunc(slices.Values(groups), func(a, b group) int {
		return len(a.ranks) - len(b.ranks)
	}) {
		for _, rank := range g.ranks {
			if r := byRank[rank]; len(r.Details) > 0 {
				detailed = append(detailed, r)
			}
		}
	}
	var lines []string
	for _, r := range detailed[:min(len(detailed), maxDetailedRanks)] {
		if extra := len(r.Details) - maxDetails; extra > 0 {
			r.Details = append(r.Details[:maxDetails:maxDetails], fmt.Sprintf("(%d more)", extra))
		}
		lines = append(lines, r.String())
	}
	if extra := len(detailed) - maxDetailedRanks; extra > 0 {
		lines = append(lines, fmt.Sprintf("(details of %d more left out)", extra))
	}
	return lines
}

// NameRanks writes ascending ranks as "rank 3" or "ranks 0-2, 5".
func NameRanks(ranks []int) string {
	if len(ranks) == 1 {
		return "rank " + strconv.Itoa(ranks[0])
	}
	var runs []string
	for len(ranks) > 0 && len(runs) < maxRanges {
		n := 1
		for n < len(ranks) && ranks[n] == ranks[0]+n {
			n++
		}
		run := strconv.Itoa(ranks[0])
		if n > 1 {
			run += "-" + strconv.Itoa(ranks[n-1])
		}
		runs, ranks = append(runs, run), ranks[n:]
	}
	names := "ranks " + strings.Join(runs, ", ")
	if len(ranks) > 0 {
		names += fmt.Sprintf(" and %d more", len(ranks))
	}
	return names
}
