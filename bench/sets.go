package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	kib = 1 << 10
	mib = 1 << 20

	firstSet   = "first"
	shmSet     = "shm"
	waitingSet = "waiting"
	plotsSet   = "plots"
)

// A benchCase is one of mpibench's benchmarks at one size.
type benchCase struct {
	Benchmark string `json:"benchmark"`
	Bytes     int    `json:"bytes"`
}

func (c benchCase) String() string { return c.Benchmark + ":" + strconv.Itoa(c.Bytes) }

// A set is some cases, the programs that run them, and the ratios to reach.
type set struct {
	Name   string `json:"name"`
	About  string `json:"about"`
	Ranks  int    `json:"ranks"`
	Rounds int    `json:"rounds"`
	// Programs has the one being judged first, then its rivals.
	Programs    []program `json:"programs"`
	MeanTarget  float64   `json:"mean_target,omitempty"` // 0: none
	WorstTarget float64   `json:"worst_target,omitempty"`

	cases     []benchCase
	tcp       bool
	cores     int    // that the ranks are confined to; 0: all
	partOf    string // a set whose measurements also serve this one
	maxRounds int
}

var standardCases = []benchCase{
	{"pingpong", 8}, {"pingpong", kib}, {"pingpong", 64 * kib}, {"pingpong", 4 * mib},
	{"stream", 8}, {"stream", 64 * kib},
	{"barrier", 0},
	{"bcast", 8}, {"bcast", mib},
	{"reduce", mib},
	{"allreduce", 8}, {"allreduce", 8 * kib}, {"allreduce", mib}, {"allreduce", 16 * mib},
	{"allgather", 64 * kib}, {"alltoall", 64 * kib},
	{"iallreduce", 8}, {"iallreduce", mib}, {"pallreduce", 8},
}

var everyLibrary = []program{mica, openMPI, mpich}

var sets = []set{
	{
		Name: shmSet, About: "shared memory", Ranks: 2, Programs: everyLibrary,
		MeanTarget: 0.75, WorstTarget: 1.1, cases: standardCases,
	},
	{
		Name: firstSet, About: "shared memory: pingpong, barrier, bcast and allreduce", Ranks: 2, Programs: everyLibrary,
		MeanTarget: 1.25, WorstTarget: 2, cases: named(standardCases, "pingpong", "barrier", "bcast", "allreduce"), partOf: shmSet,
	},
	{
		Name: "tcp", About: "TCP on loopback", Ranks: 2, Programs: []program{mica, openMPI},
		MeanTarget: 0.9, WorstTarget: 1.2, cases: standardCases, tcp: true,
	},
	{
		Name: "crowded", About: "shared memory, on 2 cores", Ranks: 8, Programs: []program{mica, openMPI},
		MeanTarget: 1, WorstTarget: 1.5, cores: 2,
		cases: slices.DeleteFunc(slices.Clone(standardCases), func(c benchCase) bool {
			return c.Benchmark == "pingpong" || c.Benchmark == "stream"
		}),
	},
	{
		Name: "goroutines", About: "`mpi.Run` beside processes with `coll=^sm`", Ranks: 2, Programs: []program{goroutines, processes},
		MeanTarget: 1, cases: standardCases,
	},
	{
		Name: waitingSet, About: "CPU while blocked, overlap and allocations", Ranks: 2, Programs: everyLibrary, maxRounds: 1,
		cases: []benchCase{
			{"idle-recv", 8}, {"idle-barrier", 0}, {"overlap", 4 * mib},
			{"allocs-pingpong", 8}, {"allocs-pingpong", 4 * mib}, {"allocs-allreduce", 8}, {"allocs-allreduce", mib},
			{"allocs-pallreduce", 8}, {"allocs-iallreduce", 8}, {"allocs-stream", 8},
		},
	},
	{
		Name: plotsSet, About: "shared memory, at every power of two", Ranks: 2, Programs: everyLibrary, maxRounds: 2,
		cases: plottedCases(),
	},
}

func named(cases []benchCase, names ...string) []benchCase {
	return slices.DeleteFunc(slices.Clone(cases), func(c benchCase) bool { return !slices.Contains(names, c.Benchmark) })
}

func setNames() (names []string) {
	for _, s := range sets {
		names = append(names, s.Name)
	}
	return names
}

// chooseSets returns the named sets, with the user's cases and ranks if there are any.
func chooseSets(names, words []string, ranks, rounds int) (chosen []set, err error) {
	for _, name := range names {
		if !slices.Contains(setNames(), name) {
			return nil, fmt.Errorf("set %q is none of %s", name, strings.Join(setNames(), ", "))
		}
	}
	for _, s := range sets {
		if !slices.Contains(names, s.Name) {
			continue
		}
		s.Ranks, s.Rounds = cmp.Or(ranks, s.Ranks), min(rounds, cmp.Or(s.maxRounds, rounds))
		if len(words) > 0 {
			if s.cases, err = parseCases(words, s.cases); err != nil {
				return nil, err
			}
		}
		if len(s.cases) > 0 {
			chosen = append(chosen, s)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("the sets %q hold none of the cases %q: give sizes, as in allreduce:4k", names, words)
	}
	return chosen, nil
}

func parseCases(words []string, own []benchCase) (cases []benchCase, err error) {
	for _, word := range words {
		name, size, hasSize := strings.Cut(word, ":")
		found := named(own, name)
		if !hasSize && !slices.ContainsFunc(sets, func(s set) bool { return len(named(s.cases, name)) > 0 }) {
			return nil, fmt.Errorf("no set has a case %q: for another of mpibench's benchmarks give a size, as in gather:4k", name)
		}
		if hasSize {
			bytes, err := parseSize(size)
			if err != nil {
				return nil, fmt.Errorf("case %s: %w", word, err)
			}
			if strings.HasSuffix(name, "barrier") {
				bytes = 0
			}
			found = []benchCase{{name, bytes}}
		}
		for _, c := range found {
			if !slices.Contains(cases, c) {
				cases = append(cases, c)
			}
		}
	}
	return cases, nil
}

func parseSize(text string) (int, error) {
	digits, scale := strings.ToLower(text), 1
	if rest, found := strings.CutSuffix(digits, "k"); found {
		digits, scale = rest, kib
	} else if rest, found := strings.CutSuffix(digits, "m"); found {
		digits, scale = rest, mib
	}
	n, err := strconv.ParseUint(digits, 10, 31)
	if err != nil || int(n)*scale%8 != 0 {
		return 0, fmt.Errorf("size %q is not a multiple of 8 bytes, such as 8, 3000, 64k or 4m", text)
	}
	return int(n) * scale, nil
}
