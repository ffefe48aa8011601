package mpi_test

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/mica-mpi/mica/mpi"
)

// A program is a sequence of actions, taken one at a time, around the receiver,
// rank 0. The model is the standard's matching rules on two plain lists.

const (
	modelRanks = 3
	modelTags  = 3
	fenceTag   = modelTags
)

type verb int

const (
	isend verb = iota
	issend
	irecv
	iprobe
	improbe
	cancelRecv
	cancelSend
)

type action struct {
	Verb               verb
	Source, Tag, Count int
	Target             int // picks what a cancel aims at
}

// Outcomes other than the index of the action that was matched.
const (
	unmatched = -1
	cancelled = -2
)

func (a action) accepts(send action) bool {
	return (a.Source == mpi.AnySource || a.Source == send.Source) && (a.Tag == mpi.AnyTag || a.Tag == send.Tag)
}

// predict returns each action's outcome, and points each cancel at an action.
func predict(program []action) (outcomes []int) {
	var posted, waiting, receives, synchronous []int
	outcomes = slices.Repeat([]int{unmatched}, len(program))
	take := func(list *[]int, match func(int) bool) int {
		at := slices.IndexFunc(*list, match)
		if at < 0 {
			return unmatched
		}
		found := (*list)[at]
		*list = slices.Delete(*list, at, at+1)
		return found
	}
	cancel := func(i int, candidates []int, pending *[]int) {
		if program[i].Target = unmatched; len(candidates) > 0 {
			target := candidates[program[i].Count%len(candidates)]
			program[i].Target = target
			if take(pending, func(j int) bool { return j == target }) != unmatched {
				outcomes[target] = cancelled
			}
		}
	}
	for i, a := range program {
		accepted := func(send int) bool { return a.accepts(program[send]) }
		switch a.Verb {
		case isend, issend:
			if a.Verb == issend {
				synchronous = append(synchronous, i)
			}
			if outcomes[i] = take(&posted, func(recv int) bool { return program[recv].accepts(a) }); outcomes[i] == unmatched {
				waiting = append(waiting, i)
			} else {
				outcomes[outcomes[i]] = i
			}
		case irecv, improbe:
			if outcomes[i] = take(&waiting, accepted); outcomes[i] != unmatched {
				outcomes[outcomes[i]] = i
			} else if a.Verb == irecv {
				posted = append(posted, i)
			}
			if a.Verb == irecv {
				receives = append(receives, i)
			}
		case iprobe:
			if at := slices.IndexFunc(waiting, accepted); at >= 0 {
				outcomes[i] = waiting[at]
			}
		case cancelRecv:
			cancel(i, receives, &posted)
		case cancelSend:
			cancel(i, synchronous, &waiting)
		}
	}
	return outcomes
}

const longestMessage = 40_000

// perform runs this rank's part of program, and compares what it sees with outcomes.
func perform(c, fence *mpi.Comm, program []action, outcomes []int) error {
	requests, buffers := make([]*mpi.Request, len(program)), make([][]int32, len(program))
	agrees := func(i int, status mpi.Status, data []int32) error {
		send := program[outcomes[i]]
		err := equal("the status", status, mpi.Status{Source: send.Source, Tag: send.Tag, Count: send.Count, Bytes: 4 * send.Count})
		if data != nil {
			err = errors.Join(err, firstDifference(data[:send.Count], counting(outcomes[i], send.Count)))
		}
		return err
	}
	step := func(i int, a action) error {
		switch {
		case a.Verb <= issend && c.Rank() == a.Source:
			requests[i] = sendModes[a.Verb].nonblocking(c, mpi.Slice(counting(i, a.Count)), 0, a.Tag)
		case a.Verb == irecv && c.Rank() == 0:
			buffers[i] = make([]int32, longestMessage)
			requests[i] = c.Irecv(mpi.Slice(buffers[i]), a.Source, a.Tag)
		case a.Verb == iprobe && c.Rank() == 0:
			status, found, err := c.Iprobe(a.Source, a.Tag)
			if err = errors.Join(err, equal("found", found, outcomes[i] >= 0)); err != nil || !found {
				return err
			}
			return agrees(i, status, nil)
		case a.Verb == improbe && c.Rank() == 0:
			m, _, err := c.Improbe(a.Source, a.Tag)
			if err = errors.Join(err, equal("found", m != nil, outcomes[i] >= 0)); err != nil || m == nil {
				return err
			}
			buffers[i] = make([]int32, longestMessage)
			requests[i] = m.Irecv(mpi.Slice(buffers[i]))
		case a.Verb >= cancelRecv && a.Target >= 0:
			return requests[a.Target].Cancel()
		}
		return nil
	}
	for i, a := range program {
		if err := errors.Join(step(i, a), settle(fence)); err != nil {
			return fmt.Errorf("action %d: %w", i, err)
		}
	}

	for i, r := range requests {
		if r == nil || outcomes[i] == unmatched {
			continue
		}
		status, err := r.Wait()
		if err = errors.Join(err, equal("cancelled", status.Cancelled, outcomes[i] == cancelled)); err == nil && buffers[i] != nil && !status.Cancelled {
			err = agrees(i, status, buffers[i])
		}
		if err != nil {
			return fmt.Errorf("the request of action %d: %w", i, err)
		}
	}
	// What is left must be there, in order, and nothing else.
	for i, a := range program {
		if a.Verb == irecv && outcomes[i] == unmatched && c.Rank() == 0 {
			if err := requests[i].Cancel(); err != nil {
				return err
			}
		}
		if a.Verb <= issend && outcomes[i] == unmatched && c.Rank() == 0 {
			got, _, err := mpi.RecvSlice[int32](c, mpi.AnySource, mpi.AnyTag)
			if err := errors.Join(err, firstDifference(got, counting(i, a.Count))); err != nil {
				return fmt.Errorf("the leftover of action %d: %w", i, err)
			}
		}
	}
	return errors.Join(mpi.WaitAll(requests...), nothingPending(c))
}

// settle returns once rank 0 has seen all that any rank has sent so far.
func settle(fence *mpi.Comm) error {
	err := fence.Send(mpi.Buffer{}, 0, fenceTag)
	if fence.Rank() == 0 {
		for rank := range fence.Size() {
			err = errors.Join(err, errorOf(fence.Recv(mpi.Buffer{}, rank, fenceTag)))
		}
	}
	return errors.Join(err, fence.Barrier())
}

var actions = rapid.Custom(func(t *rapid.T) action {
	a := action{
		Verb:   verb(rapid.IntRange(int(isend), int(cancelSend)).Draw(t, "verb")),
		Source: rapid.IntRange(0, modelRanks-1).Draw(t, "source"),
		Tag:    rapid.IntRange(0, modelTags-1).Draw(t, "tag"),
		Count:  rapid.SampledFrom([]int{1, 0, 2, 35, 3001, longestMessage}).Draw(t, "count"),
	}
	if a.Verb > issend && rapid.Bool().Draw(t, "any source") {
		a.Source = mpi.AnySource
	}
	if a.Verb > issend && rapid.Bool().Draw(t, "any tag") {
		a.Tag = mpi.AnyTag
	}
	return a
})

func TestMatchingFollowsTheModel(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == seed.DefValue {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		program := rapid.SliceOfN(actions, 20, 60).Draw(t, "program")
		btl := rapid.SampledFrom([]string{"", "^inproc", "tcp"}).Draw(t, "btl")
		outcomes := predict(program)
		if err := mpi.Run(modelRanks, func(c *mpi.Comm) error {
			fence, err := c.Dup()
			if err != nil {
				return err
			}
			return perform(c, fence, program, outcomes)
		}, mpi.WithParam("btl", btl), mpi.WithParam("coll", "^sm")); err != nil {
			t.Fatal(err)
		}
	})
}
