package boot_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mica-mpi/mica/framework/boot"
	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixed makes one offer, and gives one answer to Join.
type fixed struct {
	offer boot.Offer
	job   boot.Job
	err   error
}

func (f fixed) Query(*boot.Process) boot.Offer       { return f.offer }
func (f fixed) Join(*boot.Process) (boot.Job, error) { return f.job, f.err }

// placed is a job of which only the rank and size are ever asked.
type placed struct {
	boot.Job
	rank, size int
}

func (p placed) Rank() int { return p.rank }
func (p placed) Size() int { return p.size }

func TestChoice(t *testing.T) {
	const alone = "<nil>"
	failing := func(offer boot.Offer) boot.Component { return fixed{offer: offer, err: errors.New("joined")} }
	low, high := failing(boot.Offer{Priority: 1}), failing(boot.Offer{Priority: 1000})
	for name, tc := range map[string]struct {
		a, b          boot.Component
		setting, want string
	}{
		"the best, and no other": {high, low, "", "boot component a: joined"},
		"a list":                 {high, low, "boot=^a", "boot component b: joined"},
		"mpi_singleton":          {high, low, "mpi_singleton=true", alone},
		"declines":               {failing(boot.Offer{Declined: "no", Priority: 9}), failing(boot.Offer{Priority: -1}), "", alone},
		"nil components":         {nil, nil, "", alone},
		"nothing left":           {failing(boot.Offer{Declined: "not here"}), low, "boot=a", "a: not here; b: it is excluded by boot=\"a\" (from API)"},
		"an unknown name":        {high, low, "boot=c", "it has a, b, pmi, rendezvous, singleton"},
		"no job":                 {fixed{offer: boot.Offer{Priority: 9}}, low, "", "neither a job nor an error"},
		"a rank out of range":    {fixed{boot.Offer{Priority: 9}, placed{rank: 2, size: 2}, nil}, low, "", "rank 2, which is outside [0, 2)"},
		"alone with others":      {fixed{boot.Offer{Priority: 9, Alone: true}, placed{size: 2}, nil}, low, "", "offered to run alone"},
	} {
		opts := []mpi.Option{mpi.WithComponents(
			boot.New("a", func() boot.Component { return tc.a }), boot.New("b", func() boot.Component { return tc.b }))}
		if name, value, ok := strings.Cut(tc.setting, "="); ok {
			opts = append(opts, mpi.WithParam(name, value))
		}
		s, err := mpi.Init(opts...)
		if err == nil {
			err = s.Finalize()
		}
		if !strings.Contains(fmt.Sprint(err), tc.want) {
			t.Errorf("%s: got %v, want %q", name, err, tc.want)
		}
	}
}

func TestAFaultyRegistrationIsReportedThroughTheLauncher(t *testing.T) {
	result := testjob.Job{Ranks: 3}.Launch(t, func() { mpi.Main((*mpi.Comm).Barrier, mpi.WithComponents(boot.New("Bad", nil))) })
	if result.Status != 1 || !strings.Contains(result.Stderr, `boot component name "Bad" must be`) || strings.Contains(result.Stderr, "parallel launch") {
		t.Errorf("%+v", result)
	}
}

// relay joins through pmi, and hands the launcher's side to the test.
type relay struct {
	boot.Job
	rank     *boot.Rank
	recorded chan int
}

func (*relay) Query(*boot.Process) boot.Offer { return boot.Offer{Priority: 100} }
func (r *relay) Supervise(rank *boot.Rank)    { r.rank = rank }
func (r *relay) RecordDeath(peer int)         { r.recorded <- peer }

func (r *relay) Join(p *boot.Process) (_ boot.Job, err error) {
	r.Job, err = testjob.PMI().Join(p)
	return r, err
}

func TestALauncherCanReportADeath(t *testing.T) {
	launcher := &relay{recorded: make(chan int, 8)}
	body := func(c *mpi.Comm) error {
		if c.Rank() != 0 {
			time.Sleep(time.Hour) // alive, so that no transport can know better
		}
		go func() {
			for !strings.Contains(string(launcher.rank.Report()), `"Activity":"in Recv from 3`) {
				time.Sleep(time.Millisecond)
			}
			for _, peer := range []int{-1, 0, 4, 3} {
				launcher.rank.Died(peer, errors.New("evicted"))
			}
		}()
		_, err := c.Recv(mpi.Buffer{}, 3, 0)
		return fmt.Errorf("%v, %d, %w", errors.Is(err, mpi.ErrProcFailed), <-launcher.recorded, err)
	}
	result := testjob.Job{Ranks: 4}.Launch(t, func() {
		mpi.Main(body, mpi.WithComponents(boot.New("relay", func() boot.Component { return launcher })))
	})
	if !strings.Contains(result.Stderr, "true, 3, ") || !strings.Contains(result.Stderr, "rank 3 failed (launcher: evicted)") {
		t.Errorf("%+v", result)
	}
}
