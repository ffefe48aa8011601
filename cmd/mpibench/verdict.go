package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mica-mpi/mica/framework/coll"
)

// leastGain is the speed-up below which a difference counts as noise.
const leastGain = 1.05

// A verdict compares the best candidate with the defaults, round by round.
type verdict struct {
	sizes                                 []int
	best                                  candidate
	defaultName                           string
	bestTimes, defaultTimes, currentTimes []float64
}

// gains returns how many times faster than old the other was in each round, ascending.
func gains(old, other []float64) (each []float64) {
	for round := range old {
		each = append(each, old[round]/other[round])
	}
	slices.Sort(each)
	return each
}

func (v verdict) gain() float64 { return median(gains(v.defaultTimes, v.bestTimes)) }

// beatsDefault demands a clear gain, and a win in every round but one.
func (v verdict) beatsDefault() bool {
	return v.gain() >= leastGain && gains(v.defaultTimes, v.bestTimes)[1] > 1
}

func (v verdict) gainOverCurrent() float64 {
	if v.beatsDefault() {
		return median(gains(v.currentTimes, v.bestTimes))
	}
	return median(gains(v.currentTimes, v.defaultTimes))
}

// A tuning is an operation's verdicts, by ascending size.
type tuning struct {
	op       coll.Operation
	ranks    int
	current  string // the component that serves it when there are no rules
	verdicts []verdict
}

func (t tuning) overallGain() float64 {
	var logSum float64
	for _, v := range t.verdicts {
		logSum += math.Log(v.gainOverCurrent())
	}
	return math.Exp(logSum / float64(len(t.verdicts)))
}

// ruled reports which verdicts deserve a rule. One rule takes the operation from
// another component at every size, so that has to be a gain overall.
func (t tuning) ruled() []bool {
	ruled := make([]bool, len(t.verdicts))
	displaces := t.current != tunedComponent
	if displaces && t.overallGain() < leastGain {
		return ruled
	}
	closest := 0
	for i, v := range t.verdicts {
		if ruled[i] = v.beatsDefault(); v.gain() > t.verdicts[closest].gain() {
			closest = i
		}
	}
	if displaces && !slices.Contains(ruled, true) {
		ruled[closest] = true
	}
	return ruled
}

func (t tuning) rules() (rules []rule) {
	for i, ruled := range t.ruled() {
		if !ruled {
			continue
		}
		r := rule{Algorithm: t.verdicts[i].best.algorithm, SegmentBytes: t.verdicts[i].best.segmentBytes}
		if rulesSeeSize(t.op) {
			scale := messageScale(t.op, t.ranks)
			r.MinBytes, r.MaxBytes = scale*t.boundary(i), new(scale*t.boundary(i+1)-1)
		}
		if n := len(rules); n > 0 && rules[n-1].absorb(r) {
			continue
		}
		rules = append(rules, r)
	}
	return rules
}

// boundary returns the least size that verdict i speaks for: halfway, in ratio,
// from the size before. The outer verdicts reach to half and twice their size.
func (t tuning) boundary(i int) int {
	size := func(i int) int { return t.verdicts[i].sizes[0] }
	switch i {
	case 0:
		return size(0) / 2
	case len(t.verdicts):
		return 2*size(i-1) + 1
	}
	return int(math.Sqrt(float64(size(i-1))*float64(size(i)))) + 1
}

func (t tuning) summary() string {
	const columns = "%-9s %-23s %10s  %-27s %10s %6s"
	var text strings.Builder
	displaces := t.current != tunedComponent
	fmt.Fprintf(&text, "\n# %v, %d ranks\n"+columns, t.op, t.ranks, "# Size", "Default", "us", "Fastest", "us", "Gain")
	if displaces {
		fmt.Fprintf(&text, " %10s %8s", t.current+" us", "Over "+t.current)
	}
	ruled := t.ruled()
	for i, v := range t.verdicts {
		size := strconv.Itoa(v.sizes[0])
		if len(v.sizes) > 1 {
			size = "all"
		}
		fmt.Fprintf(&text, "\n"+columns, size, v.defaultName, fmt.Sprintf("%.2f", median(v.defaultTimes)),
			v.best, fmt.Sprintf("%.2f", median(v.bestTimes)), fmt.Sprintf("%.2fx", v.gain()))
		if displaces {
			fmt.Fprintf(&text, " %10.2f %7.2fx", median(v.currentTimes), v.gainOverCurrent())
		}
		if ruled[i] {
			text.WriteString("  rule")
		}
	}
	switch {
	case slices.Contains(ruled, true) && displaces:
		fmt.Fprintf(&text, "\n# The rules take %v from %s: %.2fx overall.\n", t.op, t.current, t.overallGain())
	case slices.Contains(ruled, true):
		fmt.Fprintf(&text, "\n# With the rules: %.2fx overall.\n", t.overallGain())
	case displaces:
		fmt.Fprintf(&text, "\n# No rules: %s keeps %v, where tuned would give %.2fx overall.\n", t.current, t.op, t.overallGain())
	default:
		text.WriteString("\n# No rules: nothing beats the default by more than noise.\n")
	}
	return text.String()
}
