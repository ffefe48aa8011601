package main

import (
	"cmp"
	"math"
	"slices"
)

func (r row) isTime() bool { return r.Unit == "us" }

// ratios returns, for each round, the first program's time over the best of the others'.
func (r row) ratios(programs []program) (ratios []float64) {
	if r.Ratio > 0 {
		return []float64{r.Ratio}
	}
	for round, own := range r.Values[programs[0]] {
		best := math.Inf(1)
		for _, rival := range programs[1:] {
			best = min(best, r.Values[rival][round])
		}
		ratios = append(ratios, own/best)
	}
	return ratios
}

// A caseRatio is the ratio of a case's median round.
type caseRatio struct {
	benchCase
	placement placement
	ratio     float64
}

func (c caseRatio) label() string { return c.labelAt(c.placement) }

// caseRatios returns those of the cases that are times, from the lowest to the highest.
func (s setResult) caseRatios() (all []caseRatio) {
	for _, r := range s.Rows {
		if r.isTime() {
			all = append(all, caseRatio{r.benchCase, r.Placement, median(r.ratios(s.Programs))})
		}
	}
	slices.SortStableFunc(all, func(a, b caseRatio) int { return cmp.Compare(a.ratio, b.ratio) })
	return all
}

// A score sums up a set's ratios.
type score struct {
	mean  float64
	worst caseRatio
}

// score is false for a set that has no target for its ratios.
func (s setResult) score() (score, bool) {
	all := s.caseRatios()
	if len(all) == 0 || s.MeanTarget == 0 {
		return score{}, false
	}
	var logSum float64
	for _, c := range all {
		logSum += math.Log(c.ratio)
	}
	return score{math.Exp(logSum / float64(len(all))), all[len(all)-1]}, true
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// spread returns the narrowest pair of order statistics that holds the true median
// with 95% confidence, whatever the distribution. Under 9 values, that is their range.
func spread(values []float64) (low, high float64) {
	sorted, n := slices.Sorted(slices.Values(values)), len(values)
	// chanceOf is the probability that exactly k values lie below the true median.
	chanceOf := func(k int) float64 {
		return math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) - float64(n)*math.Ln2)
	}
	dropped := 0
	for tail := chanceOf(0) + chanceOf(1); tail <= 0.025; tail += chanceOf(dropped + 1) {
		dropped++
	}
	return sorted[dropped], sorted[n-1-dropped]
}

func logFactorial(n int) float64 {
	value, _ := math.Lgamma(float64(n + 1))
	return value
}
