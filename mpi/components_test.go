package mpi_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/params"
)

// guest is a third party's component that takes the barrier slot and hands it down.
// It notes each step of its life, and on rank 1 fails or declines at one of them.
type guest struct {
	failAt string
	rank   int
	steps  []string
}

func (g *guest) step(name string) error {
	g.steps = append(g.steps, name)
	if name == g.failAt && g.rank == 1 {
		return errors.New("the guest is unwell")
	}
	return nil
}

func (g *guest) RegisterParams(r *params.Registrar) {
	g.steps = append(g.steps, "register")
	r.Int(params.Spec{Name: "mood", Help: "Ranks must agree on it.", Scope: params.AllEq}, 0, 0, 9)
}

func (g *guest) Open(env *framework.Env) error {
	g.rank = env.Rank()
	return g.step("open")
}

func (g *guest) InitQuery() string {
	if err := g.step("init query"); err != nil {
		return err.Error()
	}
	return ""
}

func (g *guest) Query(c *coll.Comm) (*coll.Module, error) {
	if c.Size() == 1 {
		return &coll.Module{Declined: "it wants company"}, nil
	}
	if err := g.step("query"); err != nil {
		return &coll.Module{Declined: err.Error()}, nil
	}
	return &coll.Module{
		Priority: 90,
		Enable: func(below coll.Table) (coll.Slots, error) {
			return coll.Slots{coll.Barrier: {Blocking: below.Blocking(coll.Barrier)}}, g.step("enable")
		},
		Disable: func() { g.steps = append(g.steps, "disable") },
	}, nil
}

func (g *guest) Close() error { return g.step("close") }

// visit is a job of three ranks with a guest each.
type visit struct {
	failAt    string
	guests    []*guest
	providers [3]string
	log       bytes.Buffer
}

func (v *visit) run(body func(*mpi.Comm) error, opts ...mpi.Option) error {
	var mu sync.Mutex
	component := coll.New("guest", func() coll.Component {
		mu.Lock()
		defer mu.Unlock()
		v.guests = append(v.guests, &guest{failAt: v.failAt, rank: -1})
		return v.guests[len(v.guests)-1]
	})
	return mpi.Run(3, func(world *mpi.Comm) error {
		v.providers[world.Rank()] = world.Provider("barrier")
		return body(world)
	}, append(opts, mpi.WithComponents(component), mpi.WithLogger(slog.New(slog.NewTextHandler(&v.log, nil))))...)
}

func (v *visit) steps(rank int) string {
	return strings.Join(v.guests[slices.IndexFunc(v.guests, func(g *guest) bool { return g.rank == rank })].steps, ", ")
}

func TestComponentLifecycle(t *testing.T) {
	const begin = "register, open, init query"
	for _, tc := range []struct {
		failAt, provider, onRank0, onRank1 string
		warns                              bool
	}{
		{"", "guest", begin + ", query, enable, disable, close", begin + ", query, enable, disable, close", false},
		{"open", "tuned", begin + ", query, close", "register, open", true},
		{"init query", "tuned", begin + ", query, close", begin + ", close", false},
		{"query", "tuned", begin + ", query, close", begin + ", query, close", false},
		{"enable", "tuned", begin + ", query, enable, disable, close", begin + ", query, enable, close", true},
	} {
		t.Run("rank 1 fails at "+tc.failAt, func(t *testing.T) {
			v := visit{failAt: tc.failAt}
			if err := v.run((*mpi.Comm).Barrier, mpi.WithParam("coll", "^sm")); err != nil {
				t.Fatal(err)
			}
			if v.providers != [3]string{tc.provider, tc.provider, tc.provider} {
				t.Errorf("the providers are %v, want %s on all", v.providers, tc.provider)
			}
			for rank, want := range []string{tc.onRank0, tc.onRank1} {
				if got := v.steps(rank); got != want {
					t.Errorf("rank %d: got %q, want %q", rank, got, want)
				}
			}
			if strings.Contains(v.log.String(), "the guest is unwell") != tc.warns {
				t.Errorf("the log is %q; want the reason there: %v", v.log.String(), tc.warns)
			}
		})
	}
}

func TestComponentFaultsAreNamed(t *testing.T) {
	named := func(name string) mpi.Option {
		return mpi.WithComponents(coll.New(name, func() coll.Component { return new(guest) }))
	}
	disagree := func(world *mpi.Comm) error {
		_, err := world.Dup(mpi.Info{"coll_guest_mood": fmt.Sprint(world.Rank() / 2)})
		return err
	}
	barrier := (*mpi.Comm).Barrier
	for name, tc := range map[string]struct {
		err  error
		want []string
	}{
		"a built-in's name": {new(visit).run(barrier, named("tuned")), []string{"tuned", "twice"}},
		"a duplicate name":  {new(visit).run(barrier, named("guest")), []string{"guest", "twice"}},
		"asked for by name": {(&visit{failAt: "open"}).run(barrier, mpi.WithParam("coll", "guest,libnbc")), []string{"guest", "the guest is unwell"}},
		"ranks disagree":    {new(visit).run(disagree), []string{"coll_guest_mood"}},
	} {
		for _, want := range tc.want {
			if tc.err == nil || !strings.Contains(tc.err.Error(), want) {
				t.Errorf("%s: got %v, want an error with %q", name, tc.err, want)
			}
		}
	}
}

// copier serves Barrier with a transfer, and then a copy of it that has another Done.
type copier struct{}

func (copier) Query(c *coll.Comm) (*coll.Module, error) {
	start := func(a *coll.Args) error {
		first := []coll.Transfer{{Peer: coll.ProcNull}}
		first[0].Done = func(error) {
			second := &slices.Clone(first)[0]
			second.Peer, second.Done = c.Size(), a.Finish
			a.PostSend(second)
		}
		a.Go(func() { a.PostSend(&first[0]) })
		return equal("the transport to no peer", c.Transport(c.Size()), "")
	}
	enable := func(coll.Table) (coll.Slots, error) { return coll.Slots{coll.Barrier: {Nonblocking: start}}, nil }
	return &coll.Module{Priority: 90, Enable: enable}, nil
}

func TestAFinishedTransferMayBeCopied(t *testing.T) {
	runGoroutines(t, 1, func(c *mpi.Comm) error { return hasClass(mpi.WaitAll(c.Ibarrier()), mpi.ErrArg) },
		mpi.WithComponents(coll.New("copier", func() coll.Component { return copier{} })))
}
