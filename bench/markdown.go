package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// limits are the targets that are no ratios, by benchmark.
var limits = map[string]float64{
	"idle-recv": 2, "idle-barrier": 2, "overlap": 25_000,
	"allocs-pingpong": 0, "allocs-allreduce": 0, "allocs-pallreduce": 0, "allocs-iallreduce": 1, "allocs-stream": 1,
}

var unitNames = map[string]string{"us": "µs", "%cpu": "% of a core", "allocs": "allocations"}

func (all *results) markdown() string { return all.summary() + all.sections() }

// otherSetups has a line for each further setup, with the sets that were measured on it.
func (all *results) otherSetups() (text string) {
	sets := map[string][]string{}
	for _, s := range all.Sets {
		if s.Setup != nil {
			sets[s.Setup.describe()] = append(sets[s.Setup.describe()], s.Name)
		}
	}
	for _, setup := range slices.Sorted(maps.Keys(sets)) {
		text += fmt.Sprintf("For %s: %s.\n", strings.Join(sets[setup], ", "), setup)
	}
	return text
}

// summary names the setup, and gives each set's score beside its targets.
func (all *results) summary() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s.\n%s", all.describe(), all.otherSetups())
	var rows [][]string
	for _, s := range all.Sets {
		if sc, scored := s.score(); scored {
			rows = append(rows, []string{
				s.Name, strconv.Itoa(s.Ranks), s.rivals(), s.formatRatio(sc.mean), verdict(sc.mean, s.MeanTarget),
				s.formatCase(sc.worst), verdict(sc.worst.ratio, s.WorstTarget),
			})
		}
	}
	if len(rows) > 0 {
		writeTable(&text, []string{"Set", "Ranks", "Beside", "Geometric mean", "Target", "Worst case", "Target"}, rows)
	}
	return text.String() + all.wireNote() + all.hugePagesNote()
}

// headline is the summary for the README: only the sets that have peers, and no targets.
func (all *results) headline() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s.\n", all.hardware())
	var rows [][]string
	for _, s := range all.Sets {
		sc, scored := s.score()
		if !scored || !s.hasPeers() || s.Name == firstSet {
			continue
		}
		about := fmt.Sprintf("%d on %d ranks: %s", len(s.Rows), s.Ranks, s.About)
		if s.Setup != nil && s.Setup.hardware() != all.hardware() {
			about += " (" + s.Setup.hardware() + ")"
		}
		rows = append(rows, []string{s.Name, about, s.rivals(), s.formatRatio(sc.mean), s.formatCase(sc.worst)})
	}
	writeTable(&text, []string{"Set", "Cases", "Beside", "Geometric mean", "Worst case"}, rows)
	return text.String() + all.hugePagesNote()
}

// noGain lists each set's cases that are level with a peer or behind it, worst first.
func (all *results) noGain() string {
	const level, mostListed = 0.97, 8
	var text strings.Builder
	fmt.Fprintf(&text, "\n## Where Mica gains nothing\n\nThese cases have a ratio of %g or more.\n\n", level)
	for _, s := range all.Sets {
		if _, scored := s.score(); !scored || !s.hasPeers() || s.Name == firstSet {
			continue
		}
		var cases []string
		for _, c := range slices.Backward(s.caseRatios()) {
			if c.ratio >= level {
				cases = append(cases, s.formatCase(c))
			}
		}
		list := cmp.Or(strings.Join(cases[:min(len(cases), mostListed)], ", "), "none")
		if len(cases) > mostListed {
			list += fmt.Sprintf(" and %d more", len(cases)-mostListed)
		}
		fmt.Fprintf(&text, "- %s, %d of %d: %s.\n", s.Name, len(cases), len(s.Rows), list)
	}
	return text.String()
}

func (all *results) hugePagesNote() string {
	var without []string
	for _, s := range all.Sets {
		if _, scored := s.score(); scored && s.hasPeers() && !s.PeerHugePages && !s.Borrowed {
			without = append(without, s.Name)
		}
	}
	if len(without) == 0 {
		return ""
	}
	return "\nThe peers had no huge pages in " + strings.Join(without, ", ") + ", which favors Mica on large messages.\n"
}

func (s setup) hardware() string {
	m := s.Machine
	return strings.TrimSuffix(fmt.Sprintf("%s, %d cores, %s", m.CPU, m.Cores, m.Vectors), ", ")
}

func (s setup) describe() string {
	parts := []string{"Linux " + s.Machine.Kernel, s.Go}
	for _, p := range []program{mica, baseline, openMPI, mpich} {
		if version, used := s.Versions[p]; used {
			parts = append(parts, string(p)+" "+version)
		}
	}
	return s.hardware() + ". " + strings.Join(parts, ", ")
}

func (s set) hasPeers() bool { return slices.ContainsFunc(s.Programs, program.isPeer) }
func (s set) rivals() string { return strings.Join(names(s.Programs[1:]), ", ") }

// formatRatio adds a digit between builds, where a hundredth matters.
func (s set) formatRatio(ratio float64) string {
	if slices.Contains(s.Programs, baseline) {
		return fmt.Sprintf("%.3f", ratio)
	}
	return fmt.Sprintf("%.2f", ratio)
}

func (s set) formatCase(c caseRatio) string { return s.formatRatio(c.ratio) + " (" + c.label() + ")" }

// sections gives every case of each set.
func (all *results) sections() string {
	var text strings.Builder
	for _, s := range all.Sets {
		if !s.Borrowed && s.Name != plotsSet {
			s.writeSection(&text)
		}
	}
	return text.String()
}

func (s setResult) writeSection(text *strings.Builder) {
	fmt.Fprintf(text, "\n## %s: %s\n\nRanks: %d. Rounds: %d. Bound to cores: %s.\n",
		s.Name, s.About, s.Ranks, s.Rounds, cmp.Or(strings.Join(names(s.Bound), ", "), "none"))
	verdicts := []string{"Ratio"}
	hasSpread := s.Rounds > 1 && s.Rows[0].Ratio == 0
	if s.Name == waitingSet {
		verdicts = []string{"Limit"}
	}
	if hasSpread {
		verdicts = append(verdicts, "Spread")
	}
	if s.Network != nil {
		verdicts = append(verdicts, "Wire", "Bytes")
	}
	var rows [][]string
	for _, r := range s.Rows {
		cells := []string{r.label(), unitNames[r.Unit]}
		for _, p := range s.Programs {
			cell := ""
			if p.measures(r.benchCase) {
				cell = figure(median(r.Values[p]))
			}
			cells = append(cells, cell)
		}
		cells = append(cells, s.judge(r))
		if hasSpread {
			cells = append(cells, s.formatSpread(r))
		}
		if s.Network != nil {
			cells = append(cells, s.wireCells(r)...)
		}
		rows = append(rows, cells)
	}
	writeTable(text, slices.Concat([]string{"Case", "Unit"}, names(s.Programs), verdicts), rows)
}

func (s setResult) judge(r row) string {
	if limit, has := limits[r.Benchmark]; has {
		// The runtime's own stray allocations must not count against a limit of 0.
		const slack = 0.05
		return outcome(median(r.Values[s.Programs[0]]) < limit+slack, limit)
	}
	if !r.isTime() {
		return ""
	}
	ratio := median(r.ratios(s.Programs))
	return s.boldIfMissed(s.formatRatio(ratio), ratio)
}

func (s setResult) formatSpread(r row) string {
	if !r.isTime() {
		return ""
	}
	low, high := spread(r.ratios(s.Programs))
	return s.boldIfMissed(s.formatRatio(low)+" to "+s.formatRatio(high), low)
}

func (s set) boldIfMissed(text string, ratio float64) string {
	if s.WorstTarget > 0 && ratio > s.WorstTarget {
		return "**" + text + "**"
	}
	return text
}

func verdict(ratio, target float64) string {
	if target == 0 {
		return "none"
	}
	return outcome(ratio <= target, target)
}

func outcome(met bool, target float64) string {
	if met {
		return fmt.Sprintf("%g: met", target)
	}
	return fmt.Sprintf("%g: **missed**", target)
}

func names(programs []program) (all []string) {
	for _, p := range programs {
		all = append(all, string(p))
	}
	return all
}

func figure(value float64) string {
	switch {
	case value >= 100:
		return fmt.Sprintf("%.0f", value)
	case value >= 10:
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.2f", value)
}

// writeTable pads the cells, so that the table also reads well in a terminal.
func writeTable(text *strings.Builder, heading []string, rows [][]string) {
	rule := make([]string, len(heading))
	lines := append([][]string{heading, rule}, rows...)
	for i := range rule {
		width := len("---")
		for _, line := range lines {
			width = max(width, len([]rune(line[i])))
		}
		rule[i] = strings.Repeat("-", width)
	}
	for _, line := range lines {
		text.WriteString("\n|")
		for i, cell := range line {
			fmt.Fprintf(text, " %-*s |", len(rule[i]), cell)
		}
	}
	text.WriteString("\n")
}
