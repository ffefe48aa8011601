// Package host tells a rank about its job: who its peers are, where they run,
// and what they have published.
package host

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"runtime"
	"sort"
	"strconv"
	"sync"
	"time"
)

// Launcher is the key-value exchange of whatever started the job. A value can be
// read after the barrier that follows its Put.
type Launcher interface {
	Rank() int
	Size() int
	Put(key string, value []byte) error
	Barrier(timeout time.Duration) error
	Get(key string) (value []byte, found bool, err error)
	// NoteLost is told of a peer's death.
	NoteLost(peer int)
	// Finalize says that this rank has ended in good order.
	Finalize() error
}

// Job is one rank's view of its job.
type Job struct {
	Rank, Size           int
	LocalRank, LocalSize int
	Crowded              bool
	Secret               []byte

	launcher Launcher
	timeout  time.Duration
	runs     []run
	node     int

	mu    sync.Mutex
	own   card
	cards map[int]card
}

// card is all that one rank's components have published.
type card map[string][]byte

// census is what rank 0 works out from every rank's place, so that the others
// need read only one value.
type census struct {
	Secret []byte
	Runs   []run
	Cores  []int // of each node
}

// run is consecutive ranks on one node, up to but not including End.
type run struct{ End, Node int }

// Join meets the other ranks.
func Join(launcher Launcher, timeout time.Duration) (*Job, error) {
	j := &Job{
		Rank: launcher.Rank(), Size: launcher.Size(),
		launcher: launcher, timeout: timeout, own: card{}, cards: map[int]card{},
	}
	if err := j.putAndMeet(placeKey(j.Rank), here()); err != nil {
		return nil, err
	}
	var c census
	if j.Rank == 0 {
		var err error
		if c, err = j.takeCensus(); err != nil {
			return nil, err
		}
		if err := j.putAndMeet("mica-census", c); err != nil {
			return nil, err
		}
	} else {
		if err := launcher.Barrier(timeout); err != nil {
			return nil, err
		}
		if err := get(launcher, "mica-census", &c); err != nil {
			return nil, err
		}
	}
	j.settle(c)
	return j, nil
}

func placeKey(rank int) string { return "mica-place-" + strconv.Itoa(rank) }
func cardKey(rank int) string  { return "mica-card-" + strconv.Itoa(rank) }

func (j *Job) putAndMeet(key string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := j.launcher.Put(key, encoded); err != nil {
		return err
	}
	return j.launcher.Barrier(j.timeout)
}

func get[T any](launcher Launcher, key string, value *T) error {
	encoded, found, err := launcher.Get(key)
	if err != nil {
		return err
	}
	if !found {
		return fmt.Errorf("the launcher has no %s: is every rank a Mica program?", key)
	}
	return json.Unmarshal(encoded, value)
}

func (j *Job) takeCensus() (census, error) {
	c := census{Secret: make([]byte, 32)}
	_, _ = rand.Read(c.Secret) // never fails
	nodes := map[string]int{}
	var cores []coreSet
	for rank := range j.Size {
		var p place
		if err := get(j.launcher, placeKey(rank), &p); err != nil {
			return c, err
		}
		node, known := nodes[p.Node]
		if !known {
			node = len(nodes)
			nodes[p.Node] = node
			cores = append(cores, nil)
		}
		cores[node] = cores[node].union(p.Cores)
		if rank == 0 || c.Runs[len(c.Runs)-1].Node != node {
			c.Runs = append(c.Runs, run{Node: node})
		}
		c.Runs[len(c.Runs)-1].End = rank + 1
	}
	for _, set := range cores {
		c.Cores = append(c.Cores, set.count())
	}
	return c, nil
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
	j.Crowded = j.LocalSize > cores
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

// Publish adds a value to this rank's card.
func (j *Job) Publish(key string, value []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.own[key] = append([]byte{}, value...)
}

// ExchangeCards makes what every rank has published available to Lookup.
func (j *Job) ExchangeCards() error { return j.putAndMeet(cardKey(j.Rank), j.own) }

// Lookup returns a value from peer's card.
func (j *Job) Lookup(peer int, key string) (value []byte, found bool, err error) {
	if peer < 0 || peer >= j.Size {
		return nil, false, fmt.Errorf("rank %d is outside [0, %d)", peer, j.Size)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	c, cached := j.cards[peer]
	if !cached {
		if err := get(j.launcher, cardKey(peer), &c); err != nil {
			return nil, false, err
		}
		j.cards[peer] = c
	}
	value, found = c[key]
	return value, found, nil
}

// Unpublish removes a value from this rank's card.
func (j *Job) Unpublish(key string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.own, key)
}
