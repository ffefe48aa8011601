package main

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/mica-mpi/mica/framework/coll"
)

const (
	elementBytes   = 8 // float64
	maxBufferBytes = 16 << 30
	maxSteps       = 64
)

// A benchmark is something that can be measured, at any size unless it has its own.
type benchmark struct {
	name     string
	unit     unit
	minRanks int
	sizes    string // overrides --sizes
	sizeless bool
	maxBytes int                 // 0: as blocks allows
	blocks   func(ranks int) int // how many times the size its largest buffer is
	slot     string              // of the collective, if it is one
	open     opener
	gauge    func(*meter, workload) (reading, error)
}

// A benchCase is a benchmark at one size.
type benchCase struct {
	*benchmark
	bytes int
}

func (c benchCase) String() string { return c.name + ":" + strconv.Itoa(c.bytes) }

var formPrefixes = [...]string{coll.Blocking: "", coll.Nonblocking: "i", coll.Persistent: "p"}

func timedBenchmarks() []*benchmark {
	all := []*benchmark{pingpongBenchmark, streamBenchmark}
	for op := range coll.Operations() {
		for form := range formPrefixes {
			all = append(all, collectiveBenchmark(op, coll.Form(form)))
		}
	}
	return all
}

// otherBenchmarks time the calls that the word all does not cover.
func otherBenchmarks() []*benchmark {
	all := []*benchmark{ringBenchmark("sendrecv", false), ringBenchmark("sendrecv_replace", true), haloBenchmark}
	for i := range styles {
		all = append(all, styles[i].benchmark())
	}
	all = append(all, fileBenchmarks()...)
	for _, goroutines := range rateGoroutines {
		all = append(all, rateBenchmark(goroutines))
	}
	for i := range constructors {
		all = append(all, constructors[i].benchmark())
	}
	return all
}

func allocationsBenchmark(timed *benchmark) *benchmark {
	counted := *timed
	counted.name, counted.unit, counted.gauge = "allocs-"+timed.name, allocations, (*meter).allocations
	return &counted
}

func derive(from []*benchmark, change func(*benchmark) *benchmark) (all []*benchmark) {
	for _, b := range from {
		all = append(all, change(b))
	}
	return all
}

// groups returns the benchmarks that each of some words stands for. Together they are all there are.
func groups() map[string][]*benchmark {
	return map[string][]*benchmark{
		"all":            timedBenchmarks(),
		"allocs-all":     derive(timedBenchmarks(), allocationsBenchmark),
		"live-all":       derive(timedBenchmarks(), liveBenchmark),
		"sent-all":       derive(timedBenchmarks(), sentBenchmark),
		"others":         otherBenchmarks(),
		"allocs-others":  derive(otherBenchmarks(), allocationsBenchmark),
		"windows":        windowBenchmarks(),
		"allocs-windows": derive(windowBenchmarks(), allocationsBenchmark),
		"waiting":        waitingBenchmarks(),
	}
}

// wrapNames lists some things' names on indented lines.
func wrapNames[T any](things []T, name func(T) string) string {
	const width = 78
	var text, line string
	for _, thing := range things {
		if len(line)+len(name(thing)) > width {
			text, line = text+" "+line+"\n", ""
		}
		line += " " + name(thing)
	}
	return text + " " + line + "\n"
}

func findBenchmarks(name string) ([]*benchmark, error) {
	byWord := groups()
	if group, found := byWord[name]; found {
		return group, nil
	}
	var all []*benchmark
	for _, word := range slices.Sorted(maps.Keys(byWord)) {
		all = append(all, byWord[word]...)
	}
	if i := slices.IndexFunc(all, func(b *benchmark) bool { return b.name == name }); i >= 0 {
		return all[i:][:1], nil
	}
	nearest := slices.MinFunc(all, func(a, b *benchmark) int {
		return levenshtein.ComputeDistance(name, a.name) - levenshtein.ComputeDistance(name, b.name)
	})
	return nil, fmt.Errorf("unknown benchmark %q: the nearest is %s, and mpibench --help lists them all", name, nearest.name)
}

// parseCases expands words of the form name[:sizes].
func parseCases(words []string, commonSizes string, steps int) ([]benchCase, error) {
	if _, err := parseSizes(commonSizes, steps); err != nil {
		return nil, fmt.Errorf("--sizes: %w", err)
	}
	var cases []benchCase
	for _, word := range words {
		name, ownSizes, hasSizes := strings.Cut(word, ":")
		benchmarks, err := findBenchmarks(name)
		if err != nil {
			return nil, err
		}
		for _, b := range benchmarks {
			list := commonSizes
			if hasSizes {
				list = ownSizes
			} else if b.sizes != "" {
				list = b.sizes
			}
			sizes, err := parseSizes(list, steps)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			if b.sizeless {
				sizes = []int{0}
			}
			for _, bytes := range sizes {
				cases = append(cases, benchCase{b, bytes})
			}
		}
	}
	return cases, nil
}

// parseSizes expands a comma list of sizes and of sweeps such as 8..1m.
func parseSizes(list string, steps int) ([]int, error) {
	var sizes []int
	for item := range strings.SplitSeq(list, ",") {
		from, to, isSweep := strings.Cut(item, "..")
		if !isSweep {
			to = from
		}
		first, err := parseSize(from)
		if err != nil {
			return nil, err
		}
		last, err := parseSize(to)
		if err != nil {
			return nil, err
		}
		if last < first {
			return nil, fmt.Errorf("sweep %s descends: write %s..%s", item, to, from)
		}
		sizes = append(sizes, sweep(first, last, steps)...)
	}
	return sizes, nil
}

// sweep returns both ends and, between them, steps sizes for each doubling.
func sweep(first, last, steps int) []int {
	sizes := []int{first}
	for i := 0; sizes[len(sizes)-1] < last; i++ {
		elements := float64(max(1, first/elementBytes)) * math.Exp2(float64(i)/float64(steps))
		sizes = append(sizes, min(last, int(math.Round(elements))*elementBytes))
	}
	return slices.Compact(sizes)
}

func parseSize(text string) (int, error) {
	digits, shift := strings.ToLower(text), 0
	for i, suffix := range []string{"k", "m", "g"} {
		if rest, found := strings.CutSuffix(digits, suffix); found {
			digits, shift = rest, 10*(i+1)
			break
		}
	}
	n, err := strconv.Atoi(digits)
	if err != nil || n < 0 || n > maxBufferBytes>>shift {
		return 0, fmt.Errorf("size %q is not a number of bytes from 0 to %dg, such as 8, 1000 or 64k", text, maxBufferBytes>>30)
	}
	if n <<= shift; n%elementBytes != 0 {
		return 0, fmt.Errorf("size %d is not a whole number of float64: the next is %d", n, n-n%elementBytes+elementBytes)
	}
	return n, nil
}
