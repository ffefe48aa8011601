package session

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/diagnose/hang"
	"github.com/mica-mpi/mica/internal/match"
)

// listedEntries is how many operations or messages a report spells out.
const listedEntries = 8

// snapshot is what a rank has in hand at one moment.
type snapshot struct {
	pending, unmatched []match.Entry
	comms              []*comm.Comm // sorted by context
	windows            []string
}

func (s *Session) snapshot() (now snapshot) {
	s.Engine.Do(func() {
		now.pending, now.unmatched, now.windows = s.Matcher.Pending(), s.Matcher.Unmatched(), s.windows.Describe()
	})
	now.comms = s.liveComms()
	return now
}

// Report says what the rank is waiting for. Any goroutine may call it.
func (s *Session) Report() hang.Report {
	waiters := s.Engine.Blocked(callSite)
	now := s.snapshot()
	blocked := now.blockedCalls(waiters)
	report := hang.Report{Rank: s.Job.Rank, Activity: now.activity(blocked)}
	if s.Finalized() {
		report.Activity = "in Finalize"
	}
	for _, b := range blocked {
		if b.Position != "" {
			report.Sites = append(report.Sites, b.Call+" at "+b.Position)
		}
	}
	report.Details = slices.Concat(now.siteLines(blocked), now.windows[:min(len(now.windows), 2*listedEntries)],
		now.list("waits for ", now.pending, now.operation), now.list("holds an unmatched ", now.unmatched, now.message))
	if s.ulfm != nil {
		report.Details = append(report.Details, s.ulfm.Describe()...)
	}
	for _, c := range now.comms {
		if history := c.History(); len(history) > 0 && len(report.Details) < 4*listedEntries {
			names := make([]string, len(history))
			for i, record := range history {
				names[i] = nameOf(record)
			}
			report.Details = append(report.Details, fmt.Sprintf("last collectives on %s: %s", c.Name(), strings.Join(names, ", ")))
		}
	}
	return report
}

func (s *Session) logStuck() {
	report := s.Report()
	s.Logger.Warn(fmt.Sprintf("rank %d has waited %v %s", report.Rank, s.Core.HangTimeout.Get(), report.Activity),
		"details", report)
}

func (s *Session) warnOfLeftovers() {
	now := s.snapshot()
	if len(now.pending) > 0 {
		s.Logger.Warn("Finalize was called with active requests", "pending", strings.Join(now.list("", now.pending, now.operation), "; "))
	}
	if len(now.unmatched) > 0 {
		s.Logger.Warn("Finalize was called with unreceived messages", "unreceived", strings.Join(now.list("", now.unmatched, now.message), "; "))
	}
}

const outsideMPI = "outside MPI"

// activity picks the call that says most about the rank: a collective, or else the
// oldest wait.
func (now *snapshot) activity(blocked []blockedCall) string {
	for _, c := range now.comms {
		if call := blockingCall(c); call != "" {
			return "in " + call
		}
	}
	if waiting := slices.DeleteFunc(slices.Clone(blocked), func(b blockedCall) bool { return b.polling }); len(waiting) > 0 {
		return now.doing(slices.MinFunc(waiting, func(a, b blockedCall) int { return a.first - b.first }))
	}
	// A call that has only just begun to wait has given no site.
	if i := slices.IndexFunc(now.pending, func(e match.Entry) bool { return e.Blocking && e.Call == 0 }); i >= 0 {
		return "in " + now.operation(now.pending[i])
	}
	if len(blocked) > 0 {
		return now.doing(blocked[0])
	}
	if i := slices.IndexFunc(now.pending, func(e match.Entry) bool { return e.Call != 0 }); i >= 0 {
		return outsideMPI + ", with " + now.call(now.pending[i]) + " unfinished"
	}
	return outsideMPI
}

// nameOf returns text such as "Allreduce #41".
func nameOf(r comm.Record) string { return fmt.Sprintf("%v #%d", calls.ID(r.Function()), r.Sequence()) }

// blockingCall names the collective or constructor in progress on c, or returns "".
func blockingCall(c *comm.Comm) string {
	if c == nil {
		return ""
	}
	if running := c.Running(); running != 0 {
		return nameOf(running) + " on " + c.Name()
	}
	if constructor := c.Constructing.Load(); constructor != nil {
		return *constructor + " on " + c.Name()
	}
	return ""
}

func (now *snapshot) list(prefix string, entries []match.Entry, describe func(match.Entry) string) (lines []string) {
	for _, e := range entries[:min(len(entries), listedEntries)] {
		lines = append(lines, prefix+describe(e))
	}
	if more := len(entries) - listedEntries; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return lines
}
