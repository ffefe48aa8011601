package session

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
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

var kindNames = map[match.Kind]string{
	match.Send: "Send", match.SynchronousSend: "Ssend", match.ReadySend: "Rsend",
	match.Recv: "Recv", match.MatchedRecv: "Recv", match.MatchedProbe: "Recv",
}

// operation describes a pending operation, and names the limit that holds it up, if any.
func (now *snapshot) operation(e match.Entry) string {
	if e.OverLimit {
		return now.plainOperation(e) + " (" + match.OverLimitNote + ")"
	}
	return now.plainOperation(e)
}

func (now *snapshot) plainOperation(e match.Entry) string {
	switch {
	case e.Call != 0 && e.Kind.IsSend():
		return fmt.Sprintf("world rank %d to take %d bytes in %s", e.Peer, e.Bytes, now.call(e))
	case calls.ID(e.Function) == calls.PsendInit:
		return fmt.Sprintf("Pready of the partitions for world rank %d in %s", e.Peer, now.call(e))
	case e.Call != 0 && e.Peer == match.AnySource:
		return "any further message in " + now.call(e)
	case e.Call != 0:
		return fmt.Sprintf("a message from world rank %d in %s", e.Peer, now.call(e))
	case e.Kind.IsSend():
		dest := e.Peer
		if c := now.comm(e); c != nil {
			dest = max(slices.Index(c.Local, int32(dest)), slices.Index(c.Remote, int32(dest)))
		}
		return named(e, fmt.Sprintf("to %d, tag %d%s", dest, e.Tag, now.unlessWorld(e)))
	default:
		return named(e, fmt.Sprintf("from %s, tag %s%s", orAny(e.Source), orAny(e.Tag), now.unlessWorld(e)))
	}
}

// named adds the application's call to an operation's envelope: "RecvObject from 0, tag 7"
// or, if the call has returned, "Recv from 0, tag 7 (Irecv)".
func named(e match.Entry, envelope string) string {
	call := calls.ID(e.Function)
	if call.IsAsynchronous() {
		return fmt.Sprintf("%s %s (%v)", kindNames[e.Kind], envelope, call)
	}
	return fmt.Sprintf("%v %s", call, envelope)
}

func (now *snapshot) message(e match.Entry) string {
	if e.Call != 0 {
		return fmt.Sprintf("message of %d bytes from world rank %d in %s", e.Bytes, e.Peer, now.call(e))
	}
	return fmt.Sprintf("message of %d bytes from %d, tag %d%s", e.Bytes, e.Source, e.Tag, now.unlessWorld(e))
}

func orAny(n int32) string {
	if n < 0 {
		return "any"
	}
	return strconv.Itoa(int(n))
}

func (now *snapshot) comm(e match.Entry) *comm.Comm {
	byContext := func(c *comm.Comm, context uint64) int { return cmp.Compare(c.Context, context) }
	if i, found := slices.BinarySearchFunc(now.comms, e.Context, byContext); found {
		return now.comms[i]
	}
	return nil
}

func (now *snapshot) commName(e match.Entry) string {
	if c := now.comm(e); c != nil {
		return c.Name()
	}
	return "a new or freed communicator"
}

func (now *snapshot) unlessWorld(e match.Entry) string {
	if e.Context == worldContext {
		return ""
	}
	return ", on " + now.commName(e)
}

// call names the collective call that an entry belongs to.
func (now *snapshot) call(e match.Entry) string {
	c := now.comm(e)
	switch function, named := comm.FunctionOf(e.Call); {
	case e.Context == match.FinalContext:
		return "Finalize"
	case named && calls.ID(function) == calls.PsendInit:
		return fmt.Sprintf("the partitioned transfer with tag %d on %s", e.Tag, now.commName(e))
	case named:
		return fmt.Sprintf("%v on %s", calls.ID(function), now.commName(e))
	case !comm.IsPublic(e.Call):
		return cmp.Or(blockingCall(c), "a constructor or check on "+now.commName(e))
	case c != nil:
		for _, record := range c.History() {
			if record.Sequence() == e.Call {
				return nameOf(record) + " on " + c.Name()
			}
		}
	}
	return fmt.Sprintf("collective #%d on %s", e.Call, now.commName(e))
}
