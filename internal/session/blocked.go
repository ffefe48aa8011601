package session

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/progress"
)

// blockedCall is the goroutines that wait at one site.
type blockedCall struct {
	progress.Site
	goroutines int
	polling    bool
	// entries are the pending operations of one goroutine, and first is the index in
	// snapshot.pending of the oldest.
	entries []match.Entry
	first   int
}

// blockedCalls groups the application's waiters by site. Of each group it keeps the
// goroutine that has waited longest. The groups are in the order of their positions.
func (now *snapshot) blockedCalls(waiters []*progress.Blocked) (blocked []blockedCall) {
	indexOf := make(map[*progress.Event]int, len(now.pending))
	for i, e := range now.pending {
		indexOf[e.Event] = i
	}
	bySite := map[progress.Site]blockedCall{}
	for _, w := range waiters {
		if w.Call == "" {
			continue
		}
		b := blockedCall{Site: w.Site, polling: w.Polling, first: len(now.pending)}
		for _, event := range w.Events {
			if i, ok := indexOf[event]; ok {
				b.entries, b.first = append(b.entries, now.pending[i]), min(b.first, i)
			}
		}
		before, seen := bySite[w.Site]
		if seen && before.first <= b.first {
			b = before
		}
		b.goroutines = before.goroutines + 1
		bySite[w.Site] = b
	}
	for _, b := range bySite {
		blocked = append(blocked, b)
	}
	slices.SortFunc(blocked, func(a, b blockedCall) int {
		return cmp.Or(strings.Compare(a.Position, b.Position), strings.Compare(a.Call, b.Call))
	})
	return blocked
}

// siteLines has a line for each call with a position: "in Recv from 0, tag 7 at /src/app/main.go:27".
func (now *snapshot) siteLines(blocked []blockedCall) (lines []string) {
	for _, b := range blocked {
		if b.Position == "" {
			continue
		}
		line := now.doing(b) + " at " + b.Position
		if b.goroutines > 1 {
			line += fmt.Sprintf(" (one of %d goroutines there)", b.goroutines)
		}
		lines = append(lines, line)
	}
	return lines
}

// doing completes "rank 3 is ..." for one call.
func (now *snapshot) doing(b blockedCall) string {
	isMessage := func(e match.Entry) bool { return e.Call == 0 }
	switch {
	case b.polling:
		return "polling with " + b.Call
	case strings.HasPrefix(b.Call, "Wait"), b.Call == "Window.Wait", b.Call == "Window.Start":
		return "in " + b.Call + now.awaited(b)
	case slices.ContainsFunc(b.entries, isMessage):
		// A receive says more than the send that Sendrecv posts with it.
		receive := slices.IndexFunc(b.entries, func(e match.Entry) bool { return !e.Kind.IsSend() })
		return "in " + now.operation(b.entries[max(receive, 0)])
	}
	if len(b.entries) > 0 {
		if _, named := comm.FunctionOf(b.entries[0].Call); named {
			return "in " + now.call(b.entries[0])
		}
	}
	return "in " + cmp.Or(now.collectiveOf(b), b.Call)
}

// awaited returns text such as " for Iallreduce #3 on world", or "" if it cannot tell.
func (now *snapshot) awaited(b blockedCall) string {
	switch len(b.entries) {
	case 0:
	case 1:
		return " for " + now.operation(b.entries[0])
	default:
		return fmt.Sprintf(" for %s and %d more", now.operation(b.entries[0]), len(b.entries)-1)
	}
	// Nothing leads from a collective's request to its messages, so it has to be the only one.
	var only *match.Entry
	for _, e := range now.pending {
		c := now.comm(e)
		switch _, named := comm.FunctionOf(e.Call); {
		case e.Call == 0 || !comm.IsPublic(e.Call) && !named || c != nil && c.Running().Sequence() == e.Call:
		case only == nil:
			only = &e
		case only.Context != e.Context || only.Call != e.Call:
			return ""
		}
	}
	if only == nil {
		return ""
	}
	return " for " + now.call(*only)
}

// collectiveOf returns the collective or constructor that b is in, with its communicator,
// or "" if several communicators have such a call.
func (now *snapshot) collectiveOf(b blockedCall) (found string) {
	candidates := now.comms
	if len(b.entries) > 0 {
		if c := now.comm(b.entries[0]); c != nil && blockingFunction(c) == b.Call {
			candidates = []*comm.Comm{c}
		}
	}
	for _, c := range candidates {
		if blockingFunction(c) != b.Call {
			continue
		}
		if found != "" {
			return ""
		}
		found = blockingCall(c)
	}
	return found
}

// blockingFunction is the name alone of blockingCall.
func blockingFunction(c *comm.Comm) string {
	if running := c.Running(); running != 0 {
		return calls.ID(running.Function()).String()
	}
	if constructor := c.Constructing.Load(); constructor != nil {
		return *constructor
	}
	return ""
}
