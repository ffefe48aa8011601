// Package btltest checks a transport against the contract of package btl.
package btltest

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/mca"
	"github.com/mica-mpi/mica/internal/session"
	"github.com/mica-mpi/mica/mpi"
)

// Check runs each part of the contract as a subtest, on jobs whose ranks are
// goroutines. The btl must have been given to btl.Register under that name, or be
// added by mpi.WithComponents in opts, which may also set its parameters.
//
// The first cases drive the btl directly: frames of all sizes, their order, first
// contact from both ends, all pairs, sending from Deliver, waking a sleeping
// rank, back-pressure, and Memory if it is offered. If those pass, the rest send
// messages through package mpi. A case that stalls for 20 seconds fails, and says
// what it waited for.
//
// No case may leave a goroutine or a file descriptor behind, so do not call Check
// beside parallel tests.
func Check(t *testing.T, name string, opts ...mpi.Option) {
	t.Helper()
	s, err := newSubject(name, opts, 20*time.Second)
	if err != nil {
		t.Fatal(err)
	}
	s.check(func(name string, run func() error) bool {
		return t.Run(name, func(t *testing.T) {
			if err := run(); err != nil {
				t.Error(err)
			}
		})
	})
}

// subject is the btl under test.
type subject struct {
	name    string
	others  []string // btls
	opts    []mpi.Option
	session session.Options // what opts ask for
	timeout time.Duration
	// timeoutFor is the time limit of one wait, given what it is for.
	timeoutFor func(what string) time.Duration
}

func newSubject(name string, opts []mpi.Option, timeout time.Duration) (*subject, error) {
	s := &subject{name: name, opts: slices.Clip(opts), timeout: timeout}
	s.timeoutFor = func(string) time.Duration { return timeout }
	s.session.Sources.Environ = os.Environ()
	session.Apply(&s.session, opts)
	registered, err := s.load()
	if err != nil {
		return nil, err
	}
	for _, c := range registered.Components {
		if c.Name != name {
			s.others = append(s.others, c.Name)
		}
	}
	if len(s.others) == len(registered.Components) {
		return nil, fmt.Errorf("no btl is registered as %q, only %s; import the package that calls btl.Register, or pass mpi.WithComponents", name, strings.Join(s.others, ", "))
	}
	return s, nil
}

// load makes new instances of all the components, as a rank would.
func (s *subject) load() (*mca.Framework, error) {
	c, err := session.Load(s.session)
	return c.Framework("btl"), err
}

// instance returns a new instance of the btl, with its parameters set.
func (s *subject) instance() (btl.Component, error) {
	registered, err := s.load()
	if err != nil {
		return nil, err
	}
	return registered.Component(s.name).Instance.(btl.Component), nil
}

// check gives each case to try, which reports whether it passed.
func (s *subject) check(try func(name string, run func() error) bool) {
	sound := true
	for _, c := range frameCases {
		sound = try(c.name, leakFree(func() error { return s.inJob(c.run) })) && sound
	}
	if !sound {
		return
	}
	for _, c := range messageCases {
		try(c.name, leakFree(func() error { return s.onRoute(c.run) }))
	}
}

var errStuck = errors.New("stuck")

// within returns f's error, or abandons f if it takes too long.
func (s *subject) within(what string, f func() error) error {
	done := make(chan error, 1)
	go func() { done <- f() }()
	select {
	case err := <-done:
		return err
	case <-time.After(s.timeout):
		return fmt.Errorf("%w waiting until %s", errStuck, what)
	}
}

func leakFree(run func() error) func() error {
	return func() error {
		goroutines := goleak.IgnoreCurrent()
		before, err := countDescriptors()
		if err != nil {
			return err
		}
		if err := run(); err != nil {
			return err
		}
		if err := goleak.Find(goroutines); err != nil {
			return fmt.Errorf("after Close: %w", err)
		}
		after, err := countDescriptors()
		if after > before {
			return fmt.Errorf("after Close, %d file descriptors are left open", after-before)
		}
		return err
	}
}

func countDescriptors() (int, error) {
	// Opening a file also starts Go's poller, which keeps descriptors for good.
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return 0, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	return len(names), err
}
