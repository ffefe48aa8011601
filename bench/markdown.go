package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	page        = "performance.md"
	beginMarker = "<!-- bench:begin -->"
	endMarker   = "<!-- bench:end -->"
)

// limits are the targets that are no ratios, by benchmark.
var limits = map[string]float64{
	"idle-recv": 2, "idle-barrier": 2, "overlap": 25_000,
	"allocs-pingpong": 0, "allocs-allreduce": 0, "allocs-pallreduce": 0, "allocs-iallreduce": 1, "allocs-stream": 1,
}

var unitNames = map[string]string{"us": "µs", "%cpu": "% of a core", "allocs": "allocations"}

func (all *results) markdown() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s. %s.\n", all.hardware(), all.software())
	var summary [][]string
	for _, s := range all.Sets {
		if sc, hasTimes := s.score(); hasTimes && s.MeanTarget > 0 {
			summary = append(summary, []string{
				s.Name, strconv.Itoa(s.Ranks), fmt.Sprintf("%.2f", sc.mean), verdict(sc.mean, s.MeanTarget),
				fmt.Sprintf("%.2f (%s)", sc.worst, sc.worstCase.label()), verdict(sc.worst, s.WorstTarget),
			})
		}
	}
	if len(summary) > 0 {
		writeTable(&text, []string{"Set", "Ranks", "Geometric mean", "Target", "Worst case", "Target"}, summary)
	}
	for _, s := range all.Sets {
		if !s.Borrowed && s.Name != plotsSet {
			s.writeSection(&text)
		}
	}
	return text.String()
}

func (all *results) hardware() string {
	m := all.Machine
	return strings.TrimSuffix(fmt.Sprintf("%s, %d cores, %s", m.CPU, m.Cores, m.Vectors), ", ")
}

func (all *results) software() string {
	parts := []string{"Linux " + all.Machine.Kernel, all.Go}
	for _, p := range everyLibrary {
		if version, used := all.Versions[p]; used {
			parts = append(parts, string(p)+" "+version)
		}
	}
	return strings.Join(parts, ", ")
}

func (s setResult) writeSection(text *strings.Builder) {
	fmt.Fprintf(text, "\n### %s: %s\n\nRanks: %d. Rounds: %d. Bound to cores: %s.\n",
		s.Name, s.About, s.Ranks, s.Rounds, cmp.Or(strings.Join(names(s.Bound), ", "), "none"))
	last := "Ratio"
	if s.Name == waitingSet {
		last = "Limit"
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
		rows = append(rows, append(cells, s.judge(r)))
	}
	writeTable(text, append(append([]string{"Case", "Unit"}, names(s.Programs)...), last), rows)
}

func (s setResult) judge(r row) string {
	if limit, has := limits[r.Benchmark]; has {
		// The runtime's own stray allocations must not count against a limit of 0.
		const slack = 0.05
		return outcome(median(r.Values[s.Programs[0]]) < limit+slack, limit)
	}
	ratio, isTime := r.ratio(s.Programs)
	switch {
	case !isTime:
		return ""
	case s.WorstTarget > 0 && ratio > s.WorstTarget:
		return fmt.Sprintf("**%.2f**", ratio)
	}
	return fmt.Sprintf("%.2f", ratio)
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

func (c benchCase) label() string {
	if strings.HasSuffix(c.Benchmark, "barrier") {
		return c.Benchmark
	}
	return c.Benchmark + " " + sizeLabel(c.Bytes)
}

func sizeLabel(bytes int) string {
	switch {
	case bytes >= mib && bytes%mib == 0:
		return fmt.Sprintf("%d MiB", bytes/mib)
	case bytes >= kib && bytes%kib == 0:
		return fmt.Sprintf("%d KiB", bytes/kib)
	}
	return fmt.Sprintf("%d B", bytes)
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

// updateDocs replaces the marked part of the performance page, and the plots if
// they were measured.
func (all *results) updateDocs(dir string) error {
	path := filepath.Join(dir, page)
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(old), beginMarker)
	_, after, marked := strings.Cut(rest, endMarker)
	if !marked {
		return fmt.Errorf("%s lacks the lines %s and %s, between which the tables go", path, beginMarker, endMarker)
	}
	if err := all.drawPlots(dir); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(before+beginMarker+"\n\n"+all.markdown()+"\n"+endMarker+after), 0o644)
}
