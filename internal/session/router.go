package session

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/peer"
	"github.com/mica-mpi/mica/internal/progress"
)

// router chooses the btl for each peer. Its fields are guarded by the engine.
type router struct {
	session *Session
	logger  *slog.Logger

	transports []*peer.Transport // best first
	removers   []func()          // of the btls' pollers
	warned     bool
}

func (r *router) add(name string, component btl.Component, env *framework.Env) error {
	t := &peer.Transport{Name: name}
	module, err := component.Init(env, r.session.Matcher.Receiver(t))
	switch {
	case err != nil:
		return err
	case module == nil || module.Reaches == nil || module.Connect == nil || module.MaxPayload < btl.MinPayload:
		return fmt.Errorf("its module needs Reaches, Connect and a MaxPayload of at least %d", btl.MinPayload)
	}
	r.session.Engine.Do(func() {
		t.Module = *module
		r.transports = append(r.transports, t)
		slices.SortStableFunc(r.transports, func(a, b *peer.Transport) int { return cmp.Compare(b.Exclusivity, a.Exclusivity) })
	})
	return nil
}

func (r *router) addSource(source *progress.Source) (remove func()) {
	remove = r.session.Engine.Add(source)
	r.session.Engine.Go(func() { r.removers = append(r.removers, remove) })
	return remove
}

func (r *router) connect(rank int) (*peer.Transport, btl.Endpoint, error) {
	var names, failures []string
	for _, t := range r.transports {
		names = append(names, t.Name)
		if !t.Reaches(rank) {
			continue
		}
		endpoint, err := t.Connect(rank)
		switch {
		case errors.Is(err, errs.ErrProcFailed):
			return nil, nil, fmt.Errorf("rank %d failed (%s: %w)", rank, t.Name, err)
		case err != nil:
			failures = append(failures, fmt.Sprintf("%s: %v", t.Name, err))
			continue
		case len(failures) > 0 && !r.warned:
			r.warned = true
			r.logger.Warn("falling back to a slower transport", "peer", rank, "btl", t.Name, "reason", failures[0])
		}
		r.logger.Info("selected", "peer", rank, "component", t.Name, "exclusivity", t.Exclusivity)
		return t, endpoint, nil
	}
	why := append([]string{"open here: " + strings.Join(names, ", ")}, failures...)
	return nil, nil, errs.New(errs.ErrArg, "no transport reaches rank %d with %s (%s)",
		rank, r.session.Framework(btlFramework).Setting(nil), strings.Join(why, "; "))
}

// Transport returns the name of the btl that reaches a world rank, or "".
func (s *Session) Transport(rank int) string { return s.transportTo(rank).Name }

// transportTraits returns what the btl that reaches a world rank declares.
func (s *Session) transportTraits(rank int) btl.Traits { return s.transportTo(rank).Traits }

var noTransport peer.Transport

func (s *Session) transportTo(rank int) *peer.Transport {
	found := &noTransport
	s.Engine.Do(func() {
		connected := s.Peers.TransportTo(rank)
		for _, t := range s.router.transports {
			if t.Name == connected || connected == "" && !s.Finalized() && t.Reaches(rank) {
				found = t
				return
			}
		}
	})
	return found
}
