// Package collcheck is mpi_check_collectives: before each collective call runs,
// the ranks compare what they passed, and all refuse it if they differ.
//
// It also reports goroutines that start collectives on one communicator in no
// order, when two calls overlap on some rank or the ranks pair up calls that
// differ. Unordered calls that happen not to overlap, and have equal arguments,
// look just like ordered ones and pass.
package collcheck

import (
	"bytes"
	"encoding/json"
	"runtime"
	"sync"
	"time"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/progress"
)

// checker puts one communicator's calls through their checks, one at a time.
type checker struct {
	comm *comm.Comm

	mu      sync.Mutex
	last    *turn
	entered int // goroutines that are in a call
}

// turn is one call's place in the queue.
type turn struct {
	number uint64
	// over happens once the call has been refused or begun. ready is that of the call before.
	ready, over *progress.Event
	overlapped  bool // guarded by checker.mu
}

// Wrap returns a table that checks each call and then hands it to below.
func Wrap(c *comm.Comm, below coll.Table) coll.Table {
	k := &checker{comm: c, last: &turn{over: new(progress.Event)}}
	k.last.over.Set()
	c.CheckConstructor, c.BeginConstructorCheck = k.constructor, k.beginConstructor
	table := coll.Table{}
	for op := range coll.Operations() {
		blocking, nonblocking, persistent := below.Blocking(op), below.Nonblocking(op), below.Persistent(op)
		table[op] = coll.Slot{
			Blocking: func(a *coll.Args) error {
				defer k.leave()
				if err := k.checkNow(k.enter(), argumentsOf(c, a, coll.Blocking)); err != nil {
					return err
				}
				return blocking(a)
			},
			Nonblocking: func(a *coll.Args) error {
				k.startLater(a, nonblocking)
				return nil
			},
			Persistent: func(a *coll.Args) (coll.Plan, error) {
				defer k.leave()
				if err := k.checkNow(k.enter(), argumentsOf(c, a, coll.Persistent)); err != nil {
					return coll.Plan{}, err
				}
				return persistent(a)
			},
		}
	}
	return table
}

func (k *checker) constructor(name string) error {
	defer k.leave()
	// The ranks stay in step even if some are in a collective instead.
	k.comm.SkipSequence(1)
	return k.checkNow(k.enter(), arguments{Call: name, Root: noRoot})
}

func (k *checker) beginConstructor(name string) (check func() error) {
	defer k.leave()
	k.comm.SkipSequence(1)
	t := k.enter()
	return func() error { return k.checkNow(t, arguments{Call: name, Root: noRoot}) }
}

func (k *checker) startLater(a *coll.Args, start coll.NonblockingFunc) {
	defer k.leave()
	t, mine := k.enter(), argumentsOf(k.comm, a, coll.Nonblocking)
	t.delayReturn()
	go func() {
		defer k.endTurn(t)
		err := k.check(t, mine)
		if err == nil {
			err = start(a)
		}
		if err != nil {
			a.Finish(err)
		}
	}()
}

// delayReturn holds a nonblocking call open. It would otherwise return too soon for an
// unordered goroutine to be caught overlapping it.
func (t *turn) delayReturn() {
	const firstCalls, thenEvery = 8, 64
	if t.number <= firstCalls || t.number%thenEvery == 0 {
		time.Sleep(time.Millisecond)
	} else {
		runtime.Gosched()
	}
}

func (k *checker) enter() *turn {
	k.mu.Lock()
	defer k.mu.Unlock()
	t := &turn{number: k.last.number + 1, ready: k.last.over, over: new(progress.Event)}
	if k.entered > 0 {
		t.overlapped, k.last.overlapped = true, true
	}
	k.last = t
	k.entered++
	return t
}

func (k *checker) leave() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.entered--
}

func (k *checker) endTurn(t *turn) {
	engine := k.comm.Engine
	engine.Go(func() { engine.Complete(t.over) })
}

func (k *checker) checkNow(t *turn, mine arguments) error {
	defer k.endTurn(t)
	return k.check(t, mine)
}

// check waits for its turn, and gives every rank the same result.
func (k *checker) check(t *turn, mine arguments) error {
	k.comm.Engine.Await(t.ready) // in the engine, so that a hang report finds the caller
	k.mu.Lock()
	mine.Overlapped = t.overlapped
	k.mu.Unlock()
	c := k.comm
	mine.WorldRank, mine.Rank, mine.Group = c.Local[c.Rank], c.Rank, c.Local[0]

	encoded, err := json.Marshal(mine)
	if err == nil {
		encoded, err = c.SideCall(t.number).Combine(encoded, comm.Concatenate)
	}
	if err != nil {
		return err
	}
	all := make(allArguments, len(c.Local)+len(c.Remote))
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	for i := range all {
		if err := decoder.Decode(&all[i]); err != nil {
			return err
		}
	}
	return all.compare(c.Name())
}
