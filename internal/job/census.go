package job

import (
	"crypto/rand"
	"runtime"
	"slices"
	"sort"
	"strconv"
)

// census is what rank 0 works out from every rank's place, so that the others
// need read only one value.
type census struct {
	Secret []byte
	Runs   []run
	Cores  []int // of each node
}

// run is consecutive ranks on one node, up to but not including End.
type run struct{ End, Node int }

const censusKey = "mica-census"

func placeKey(rank int) string { return "mica-place-" + strconv.Itoa(rank) }

// placeOwner returns the rank that says where rank is. Finding out takes descriptors,
// so one rank does it for all the goroutines of a process.
func (j *Job) placeOwner(rank int) int {
	if j.Goroutines() {
		return 0
	}
	return rank
}

func (j *Job) shareCensus() (c census, err error) {
	var p place
	if j.placeOwner(j.Rank) == j.Rank {
		p = here()
	}
	if err := j.putAndMeet(placeKey(j.Rank), p); err != nil {
		return c, err
	}
	if j.Rank == 0 {
		if c, err = j.takeCensus(); err == nil {
			err = j.putAndMeet(censusKey, c)
		}
	} else if err = j.launcher.Barrier(j.timeout); err == nil {
		err = get(j.launcher, censusKey, &c)
	}
	return c, err
}

func (j *Job) takeCensus() (census, error) {
	c := census{Secret: make([]byte, 32)}
	_, _ = rand.Read(c.Secret) // never fails
	var nodes nodeNumbers
	var cores []nodeCores
	for rank := range j.Size {
		var p place
		if err := get(j.launcher, placeKey(j.placeOwner(rank)), &p); err != nil {
			return c, err
		}
		node, first := nodes.of(p)
		if first {
			cores = append(cores, nodeCores{})
		}
		cores[node].add(p)
		c.place(rank, node)
	}
	for _, set := range cores {
		c.Cores = append(c.Cores, set.count())
	}
	if j.Goroutines() && j.process.Nodes != nil {
		c.divide(j.process.Nodes)
	}
	return c, nil
}

// place puts the next rank on node.
func (c *census) place(rank, node int) {
	if rank == 0 || c.Runs[len(c.Runs)-1].Node != node {
		c.Runs = append(c.Runs, run{Node: node})
	}
	c.Runs[len(c.Runs)-1].End = rank + 1
}

// divide cuts the census's one node into a node for each label, numbered in the
// labels' order. They all have the same cores.
func (c *census) divide(labels []int) {
	distinct := slices.Compact(slices.Sorted(slices.Values(labels)))
	c.Runs, c.Cores = nil, slices.Repeat(c.Cores, len(distinct))
	for rank, label := range labels {
		node, _ := slices.BinarySearch(distinct, label)
		c.place(rank, node)
	}
}

func (j *Job) settle(c census) {
	j.Secret, j.runs = c.Secret, c.Runs
	j.node = j.Node(j.Rank)
	start := 0
	for _, r := range j.runs {
		if r.Node == j.node {
			j.LocalSize += r.End - start
			j.LocalRank += max(0, min(r.End, j.Rank)-start)
		}
		start = r.End
	}
	cores := c.Cores[j.node]
	if j.Goroutines() {
		cores = min(cores, runtime.GOMAXPROCS(0))
	}
	_, ranks := j.OnHost()
	j.Crowded = ranks > cores
}

// OnHost returns this rank's number among those that share its cores and ports, and
// how many they are. They are its node's, but goroutines share a host whatever their nodes.
func (j *Job) OnHost() (rank, size int) {
	if j.Goroutines() {
		return j.Rank, j.Size
	}
	return j.LocalRank, j.LocalSize
}

// Node returns the number of the node that rank runs on, or -1 for no rank of the job.
func (j *Job) Node(rank int) int {
	if rank < 0 || rank >= j.Size {
		return -1
	}
	return j.runs[sort.Search(len(j.runs), func(i int) bool { return j.runs[i].End > rank })].Node
}

// SameNode reports whether peer runs on this rank's node.
func (j *Job) SameNode(peer int) bool { return j.Node(peer) == j.node }
