package session

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/comm/dispatch"
	"github.com/mica-mpi/mica/internal/diagnose/collcheck"
	"github.com/mica-mpi/mica/internal/mca"
	"github.com/mica-mpi/mica/params"
)

// Contexts of the communicators that every session has; match.FinalContext is 0.
const (
	worldContext = 1 + iota
	selfContext
	reservedContexts
)

// A context's high bits are the rank that made it, and its low bits count those
// that the rank has made: enough for 50 years at 10,000 a second.
const (
	countBits = 44
	maxRanks  = 1 << (64 - countBits)
)

// NewContext returns a context that no rank has used or will make again. One
// member makes it and tells the others, so goroutines that create communicators at
// once cannot collide.
func (s *Session) NewContext() uint64 {
	return uint64(s.Job.Rank)<<countBits | (reservedContexts + s.contexts.Add(1))
}

// ParamsWith returns the parameters of a communicator created now with info.
func (s *Session) ParamsWith(info map[string]string) (*params.Values, error) {
	return s.Framework(collFramework).ParamsWith(info)
}

// RequestParams lays a persistent request's info over its communicator's parameters.
func (s *Session) RequestParams(base *params.Values, info map[string]string) (*params.Values, error) {
	return s.Framework(collFramework).RequestParams(base, info, "Dup")
}

// NewComm creates a communicator, collectively over its members.
func (s *Session) NewComm(layout comm.Layout, name string) (*dispatch.Table, error) {
	f := s.Framework(collFramework)
	choice := dispatch.Choice{Framework: f, Logger: s.selectionLogger(f, layout.Params)}
	checked := s.Core.CheckCollectives.Get()
	choice.Settings = []mca.Setting{
		{Name: s.Core.CheckCollectives.Name(), Value: strconv.FormatBool(checked)},
		{Name: s.Core.Survive.Name(), Value: strconv.FormatBool(s.ulfm != nil)},
		{Name: s.Core.UnexpectedLimit.Name(), Value: strconv.Itoa(s.Core.UnexpectedLimit.Get())},
	}
	if checked {
		choice.Wrap = collcheck.Wrap
	}

	s.Matcher.OpenContext(layout.Context, layout.Local, layout.Remote)
	c := comm.New(s.services, layout, name)
	c.TrackFailures(s.ulfm.Open(layout.Context, layout.Rank, layout.Local, layout.Remote, layout.Origins))
	table, err := dispatch.New(&s.dispatch, c, choice)
	if c.Failures.EndAssembly(err); err != nil {
		s.Matcher.CloseContext(layout.Context)
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.comms[c.Context] = c
	return table, nil
}

func (s *Session) forget(c *comm.Comm) {
	s.Matcher.CloseContext(c.Context)
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.comms, c.Context)
}

// liveComms returns the communicators not yet released, the world first.
func (s *Session) liveComms() []*comm.Comm {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.comms), func(a, b *comm.Comm) int { return cmp.Compare(a.Context, b.Context) })
}

func (s *Session) createWorld() (err error) {
	s.services = comm.Services{
		Engine: s.Engine, Matcher: s.Matcher, Requests: s.Requests, Logger: s.Logger, Transport: s.Transport, TransportTraits: s.transportTraits,
		Released: s.forget, Assembling: new(atomic.Int64),
	}
	s.Engine.Go(s.Peers.StartMessages)

	everyone := make([]int32, s.Job.Size)
	for rank := range everyone {
		everyone[rank] = int32(rank)
	}
	rank, values := s.Job.Rank, s.Params.Values()
	s.World, err = s.NewComm(comm.Layout{Context: worldContext, Rank: rank, Local: everyone, Params: values}, "world")
	if err != nil {
		return err
	}
	s.Self, err = s.NewComm(comm.Layout{Context: selfContext, Local: everyone[rank : rank+1], Params: values}, "self")
	if err != nil {
		return err
	}
	return s.gatherWarnings()
}

// gatherWarnings gives rank 0 every rank's start-up warnings, each once.
func (s *Session) gatherWarnings() error {
	const separator = "\x00"
	split := func(joined []byte) []string { return strings.Split(string(joined), separator) }
	all, err := s.World.Comm.Combine([]byte(strings.Join(s.Warnings, separator)), func(a, b []byte) []byte {
		both := append(split(a), split(b)...)
		slices.Sort(both)
		return []byte(strings.Join(slices.Compact(both), separator))
	})
	if err == nil {
		s.Warnings = slices.DeleteFunc(split(all), func(w string) bool { return w == "" })
	}
	return err
}
