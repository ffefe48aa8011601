package session

import (
	"slices"
	"strings"

	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/peer"
	"github.com/mica-mpi/mica/internal/request"
)

// startMessaging builds the layers between the engine and the communicators.
func (s *Session) startMessaging() {
	s.router = router{session: s, logger: s.frameworkLogger(s.Framework(btlFramework), 0)}
	s.Requests = request.NewReporter(s.Engine)
	s.Peers = peer.New(peer.Config{Engine: s.Engine, Size: s.Job.Size, Connect: s.router.connect, Lost: s.recordDeath})
	survivor := s.newFailureLayer()
	s.Matcher = match.New(match.Config{
		Engine: s.Engine, Peers: s.Peers, Requests: s.Requests, Logger: s.Logger,
		Rank: s.Job.Rank, Size: s.Job.Size, Crowded: s.Job.Crowded, Goroutines: s.Job.Goroutines(),
		UnexpectedLimit: s.Core.UnexpectedLimit.Get(),
		Stalled:         s.warnOfStalled,
		Survivor:        survivor, NoDirectCopy: survivor != nil && (s.Job.LocalSize < s.Job.Size || s.Job.Goroutines()),
	})
	if survivor != nil {
		s.ulfm.Attach(s.Matcher)
	}
	// A peer may fail to create the world before this rank has begun to.
	s.Matcher.OpenContext(worldContext, nil, nil)
}

// warnOfStalled runs inside the engine, where the waiters cannot be asked where they are.
func (s *Session) warnOfStalled(waits []match.Entry) {
	s.warning.Go(func() {
		now := snapshot{pending: waits, comms: s.liveComms()}
		blocked := slices.DeleteFunc(now.blockedCalls(s.Engine.Blocked(callSite)), func(b blockedCall) bool { return len(b.entries) == 0 })
		lines := now.siteLines(blocked)
		if len(lines) == 0 {
			lines = now.list("", waits, now.operation)
		}
		s.Logger.Warn("no other rank can end this wait, since its peers are in Finalize; it goes on, in case another goroutine sends or cancels",
			"waiting", strings.Join(lines, "; "))
	})
}
