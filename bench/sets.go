package main

import (
	"slices"
	"time"
)

const (
	firstSet   = "first"
	shmSet     = "shm"
	nodesSet   = "nodes"
	waitingSet = "waiting"
	plotsSet   = "plots"

	standardBatch = 15 * time.Millisecond
	shortBatch    = 4 * time.Millisecond
	// manyCases take about two seconds: long beside a peer's start, short beside the machine's drift.
	manyCases = 32
)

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
	Network     *network  `json:"network,omitempty"` // nil: one host

	cases       []benchCase
	batchTime   time.Duration // 0: standardBatch
	casesPerJob int           // 0: all
	tcp         bool
	longCalls   bool   // a call outlasts many time slices, so MPICH takes part even where it spins some away
	cores       int    // that the ranks are confined to; 0: all
	partOf      string // a set whose measurements also serve this one
	maxRounds   int
	guarded     bool // compared with another build unless --sets says otherwise
}

var everyLibrary = []program{mica, openMPI, mpich}

var sets = []set{
	{
		Name: shmSet, About: "shared memory", Ranks: 2, Programs: everyLibrary,
		MeanTarget: 0.65, WorstTarget: 1.05, cases: standardCases, guarded: true,
	},
	{
		Name: firstSet, About: "shared memory: pingpong, barrier, bcast and allreduce", Ranks: 2, Programs: everyLibrary,
		MeanTarget: 1.25, WorstTarget: 2, cases: named(standardCases, "pingpong", "barrier", "bcast", "allreduce"), partOf: shmSet,
	},
	{
		Name: "tcp", About: "TCP on loopback", Ranks: 2, Programs: []program{mica, openMPI},
		MeanTarget: 0.75, WorstTarget: 1.1, cases: standardCases, tcp: true, guarded: true,
	},
	{
		Name: "crowded", About: "shared memory, on 2 cores", Ranks: 8, Programs: []program{mica, openMPI},
		MeanTarget: 0.65, WorstTarget: 1.1, cores: 2, guarded: true,
		cases: withoutPairs(standardCases),
	},
	{
		Name: "live", About: "shared memory, on data that is written and read", Ranks: 2, Programs: everyLibrary,
		MeanTarget: 0.65, WorstTarget: 1.05, cases: liveCases, batchTime: shortBatch, casesPerJob: manyCases,
	},
	{
		Name: "wide", About: "shared memory, every kind of call", Ranks: 2, Programs: everyLibrary,
		MeanTarget: 0.65, WorstTarget: 1.1, cases: wideCases, batchTime: shortBatch, casesPerJob: manyCases,
	},
	{
		Name: "wide-crowded", About: "every kind of call, on 2 cores", Ranks: 7, Programs: []program{mica, openMPI},
		MeanTarget: 0.8, WorstTarget: 1.15, cases: withoutPairs(wideCases), batchTime: shortBatch, casesPerJob: manyCases, cores: 2,
	},
	{
		Name: nodesSet, About: "4 hosts with 1 Gbit/s links, by block and round-robin", Ranks: 12, Programs: []program{mica, openMPI},
		MeanTarget: 0.6, WorstTarget: 1.1, cases: nodesCases, Network: &network{Hosts: 4, BitsPerSecond: 1e9},
	},
	{
		Name: "windows", About: "one-sided calls in shared memory", Ranks: 2, Programs: everyLibrary,
		MeanTarget: 0.9, WorstTarget: 1.15, cases: windowCases,
	},
	{
		// A job for each case spares the peers thread safety where there is one thread.
		Name: "rate", About: "messages from 1, 8 and 64 goroutines or threads a rank", Ranks: 2, Programs: everyLibrary,
		MeanTarget: 1, WorstTarget: 1, cases: each([]string{"rate_1", "rate_8", "rate_64"}, 8), casesPerJob: 1,
	},
	{
		Name: "files", About: "a 256³ array of float64, written and read in tiles", Ranks: 4, Programs: everyLibrary,
		MeanTarget: 0.8, WorstTarget: 1.1, cases: fileCases, longCalls: true,
	},
	{
		Name: "files-6", About: "the same array, in tiles of unequal sizes", Ranks: 6, Programs: everyLibrary,
		MeanTarget: 0.8, WorstTarget: 1.1, cases: fileCases, longCalls: true,
	},
	{
		Name: "abi", About: "shared memory, from C through the standard ABI", Ranks: 2, Programs: []program{fromC, openMPI, mpich},
		MeanTarget: 0.85, WorstTarget: 1.75, cases: standardCases,
	},
	{
		Name: "unbound", About: "mpirun's default beside ranks bound to cores", Ranks: 2, Programs: []program{unbound, mica},
		MeanTarget: 1.1, WorstTarget: 1.1, cases: standardCases, batchTime: shortBatch, casesPerJob: 1,
	},
	{
		Name: "goroutines", About: "`mpi.Run` beside processes with `coll=^sm`", Ranks: 2, Programs: []program{goroutines, processes},
		MeanTarget: 1, cases: standardCases, guarded: true,
	},
	{
		Name: waitingSet, About: "CPU while blocked, overlap and allocations", Ranks: 2, Programs: everyLibrary, maxRounds: 1, guarded: true,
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

func setNames() (names []string) {
	for _, s := range sets {
		names = append(names, s.Name)
	}
	return names
}

func findSet(name string) (set, bool) {
	if i := slices.Index(setNames(), name); i >= 0 {
		return sets[i], true
	}
	return set{}, false
}
