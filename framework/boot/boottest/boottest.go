// Package boottest checks a component against the contract of package boot.
package boottest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/mica-mpi/mica/framework/boot"
	"github.com/mica-mpi/mica/internal/session"
	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/params"
)

// Launcher is the launcher that a component belongs to.
type Launcher struct {
	// Run starts that many processes of command, whose first word is an absolute path,
	// as one job on this machine. It returns once they have ended, with an error
	// unless the job succeeded. It must end them if ctx is cancelled.
	Run func(ctx context.Context, ranks int, command []string) error
	// MaxRanks, if not zero, is the size of the largest job that it can start.
	MaxRanks int
}

// Check runs each part of the contract as a subtest, on jobs of real processes. The
// component must have been given to boot.Register under that name, or be added by
// mpi.WithComponents in opts, which may also set its parameters.
//
// The cases cover declining without the launcher, ranks and sizes, values of any
// bytes, the barrier and its time-out, Abort, and what Finalize leaves behind. The
// last is an MPI program. A case that stalls for 20 seconds fails, and says which
// ranks had not finished.
//
// The processes are the test binary. Each runs the calling test up to Check, plays
// its rank there, and exits. So call Check once in a test or subtest, and start the
// launcher's services in [Launcher.Run].
func Check(t *testing.T, name string, launcher Launcher, opts ...mpi.Option) {
	t.Helper()
	s := &subject{name: name, launcher: launcher, opts: opts, test: t.Name(), timeout: 20 * time.Second}
	s.runIfRank()
	if _, err := s.instance(); err != nil {
		t.Fatal(err)
	}
	if launcher.Run == nil {
		t.Fatal("the Launcher has no Run")
	}
	t.Run("declines without its launcher", func(t *testing.T) { failIf(t, s.checkDeclines()) })
	for _, c := range cases {
		if launcher.MaxRanks == 0 || c.ranks <= launcher.MaxRanks {
			t.Run(c.name, func(t *testing.T) { failIf(t, s.launch(c, t.TempDir())) })
		}
	}
}

func failIf(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

// subject is the component under test.
type subject struct {
	name     string
	launcher Launcher
	opts     []mpi.Option
	test     string // the name of the test that leads a rank to Check
	timeout  time.Duration
}

// instance returns a new instance of the component, with its parameters set.
func (s *subject) instance() (boot.Component, error) {
	options := session.Options{Sources: params.Sources{Environ: os.Environ()}}
	session.Apply(&options, s.opts)
	catalog, err := session.Load(options)
	if err != nil {
		return nil, err
	}
	if c := catalog.Framework("boot").Component(s.name); c != nil && c.Instance != nil {
		return c.Instance.(boot.Component), nil
	}
	return nil, fmt.Errorf("no boot component is registered as %q; import the package that calls boot.Register, or pass mpi.WithComponents", s.name)
}

func (s *subject) process() *boot.Process {
	return &boot.Process{Timeout: s.timeout, Logger: slog.Default()}
}

func accepts(offer boot.Offer) bool { return offer.Declined == "" && offer.Priority >= 0 }

func (s *subject) checkDeclines() error {
	component, err := s.instance()
	if err != nil {
		return err
	}
	if offer := component.Query(s.process()); accepts(offer) && !offer.Alone {
		return errors.New("it makes an offer to a process that its launcher did not start")
	}
	return nil
}
