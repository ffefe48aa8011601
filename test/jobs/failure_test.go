//go:build linux

package jobs

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

var transports = []string{"shm", "tcp"}

func die() {
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	select {}
}

func wantOutput(t *testing.T, result testjob.Result, status int, texts ...string) {
	t.Helper()
	if result.Status != status {
		t.Errorf("the status is %d, want %d", result.Status, status)
	}
	for _, text := range texts {
		if !strings.Contains(result.Stdout+result.Stderr, text) {
			t.Errorf("the output lacks %q", text)
		}
	}
	if t.Failed() {
		t.Fatalf("the output is:\n%s%s", result.Stdout, result.Stderr)
	}
}

func TestEveryWaitOnADeadRankFails(t *testing.T) {
	const victim = 7
	big := mpi.Slice(make([]byte, 1<<20))
	waits := []func(c, pair *mpi.Comm) error{
		func(c, _ *mpi.Comm) error { _, err := c.Recv(big, victim, 0); return err },
		func(c, _ *mpi.Comm) error { return c.Send(big, victim, 0) },
		func(c, _ *mpi.Comm) error { _, err := c.Probe(victim, 0); return err },
		func(c, _ *mpi.Comm) error { r := c.Issend(mpi.Buffer{}, victim, 0); <-r.Done(); return r.Err() },
		func(_, pair *mpi.Comm) error { return pair.Allreduce(mpi.InPlace, big, mpi.Max) },
		func(_, pair *mpi.Comm) error { return mpi.WaitAll(pair.Ibarrier()) },
		func(_, pair *mpi.Comm) error { return pair.Bcast(big, 1) },
	}
	body := func(c *mpi.Comm) error {
		var pair *mpi.Comm
		for rank := range waits {
			color := mpi.Undefined
			if c.Rank() == rank || c.Rank() == victim {
				color = 0
			}
			made, err := c.Split(color, 0)
			if made != nil {
				pair, err = made, made.Barrier()
			}
			if err != nil {
				return err
			}
		}
		if c.Rank() == victim {
			time.Sleep(50 * time.Millisecond)
			die()
		}
		if err := waits[c.Rank()](c, pair); errors.Is(err, mpi.ErrProcFailed) && strings.Contains(err.Error(), "rank 7 failed") {
			fmt.Println("noticed by", c.Rank())
		}
		time.Sleep(time.Minute) // until the launcher ends the job
		return nil
	}
	for _, btl := range transports {
		t.Run(btl, func(t *testing.T) {
			want := []string{"rank 7"}
			for rank := range waits {
				want = append(want, fmt.Sprintln("noticed by", rank))
			}
			wantOutput(t, testjob.Job{Ranks: 8, Params: []string{"btl=" + btl}}.Launch(t, func() { mpi.Main(body) }), 128+9, want...)
		})
	}
}

func TestEarlyExitDecidesTheStatus(t *testing.T) {
	for i := range kills / 2 {
		result := testjob.Job{Ranks: 2, Params: []string{"btl=" + transports[i%2]}}.Launch(t, func() {
			mpi.Main(func(c *mpi.Comm) error {
				if c.Rank() == 1 {
					os.Exit(3)
				}
				return c.Barrier()
			})
		})
		wantOutput(t, result, 3, "rank 1")
	}
}

// Most survivors hear of the death from another survivor, and any of them may end first.
func TestTheRankThatDiedIsNamed(t *testing.T) {
	main := func() {
		var victim, round int
		var exit bool
		if _, err := fmt.Sscan(os.Getenv("PLAN"), &victim, &round, &exit); err != nil {
			panic(err)
		}
		mpi.Main(func(c *mpi.Comm) error {
			for i := 0; ; i++ {
				if c.Rank() == victim && i == round {
					go die()
				}
				if _, err := mpi.AllreduceValue(c, i, mpi.Sum); err != nil && exit {
					os.Exit(1)
				} else if err != nil {
					return err
				}
			}
		})
	}
	for i, btl := range append(slices.Repeat([]string{"tcp"}, kills), slices.Repeat([]string{"shm"}, kills/4)...) {
		victim := i % 6
		plan := fmt.Sprint(victim, i%7*3, i%4 == 3)
		result := testjob.Job{Ranks: 6, Params: []string{"btl=" + btl}, Env: []string{"PLAN=" + plan}}.Launch(t, main)
		t.Log("plan", plan, "over", btl)
		wantOutput(t, result, 128+9, fmt.Sprintf("mpirun: rank %d was killed by signal 9 (SIGKILL)\n", victim))
	}
}

// dieByPlan is a rank's main function. The victim dies a given time after the
// start of a given phase, or at the latest as it is about to exit.
func dieByPlan() {
	var victim, phase int
	var delay time.Duration
	if _, err := fmt.Sscan(os.Getenv("PLAN"), &victim, &phase, &delay); err != nil {
		panic(err)
	}
	fmt.Println("pid", os.Getpid())
	doomed := os.Getenv("PMI_RANK") == strconv.Itoa(victim)
	begin := func(now int) {
		if doomed && now == phase {
			time.AfterFunc(delay, die)
		}
	}
	begin(0)
	mpi.Main(func(c *mpi.Comm) error {
		begin(1)
		for count := 1; count < 1<<19; count *= 4 {
			data := mpi.Slice(make([]int32, count))
			_, err := c.SendrecvReplace(data, (c.Rank()+1)%c.Size(), 0, (c.Rank()+c.Size()-1)%c.Size(), 0)
			if err = errors.Join(err, c.Allreduce(mpi.InPlace, data, mpi.Sum), mpi.WaitAll(c.Ibcast(data, count%c.Size()))); err != nil {
				return err
			}
		}
		begin(2)
		return nil
	})
	if doomed {
		die()
	}
}

func TestKillsAtRandomMomentsLeaveNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range kills {
		phase := i % 3
		plan := fmt.Sprint(random.IntN(3), phase, random.Int64N(int64([]time.Duration{15 * time.Millisecond, 10 * time.Millisecond, time.Millisecond}[phase])))
		job := testjob.Job{Ranks: 3, Params: []string{"btl=" + transports[i%2]}, Env: []string{"PLAN=" + plan}}
		result := job.Launch(t, dieByPlan)
		t.Log("plan", plan)
		wantOutput(t, result, 128+9, "rank "+plan[:1])
		for _, match := range regexp.MustCompile(`pid (\d+)`).FindAllStringSubmatch(result.Stdout, -1) {
			if _, err := os.Stat("/proc/" + match[1]); err == nil {
				t.Fatalf("process %s is left", match[1])
			}
		}
	}
}

func stuck(c *mpi.Comm) error {
	if err := c.Barrier(); err != nil {
		return err
	}
	if c.Rank() == 3 {
		_, err := c.Recv(mpi.Buffer{}, 0, 7)
		return err
	}
	if err := c.Send(mpi.Ptr(new(int)), 3, 8); err != nil {
		return err
	}
	return c.Allreduce(mpi.InPlace, mpi.Ptr(new(int)), mpi.Sum)
}

func TestHangsAreExplained(t *testing.T) {
	for _, btl := range transports {
		t.Run(btl, func(t *testing.T) {
			t.Parallel()
			job := testjob.Job{Ranks: 4, Params: []string{"btl=" + btl, "mpi_hang_timeout=200ms"}, Timeout: 4 * time.Second}
			result := job.Launch(t, func() { mpi.Main(stuck) })
			if result.Status == 0 {
				t.Error("the job succeeded")
			}
			wantOutput(t, result, result.Status,
				"ranks 0-2 are in Allreduce #2 on world; rank 3 is in Recv from 0, tag 7",
				"rank 3 has waited 200ms in Recv from 0, tag 7", "unmatched message of 8 bytes from 1, tag 8", "Barrier #1, Allreduce #2")
		})
	}
}

func TestBadSettingIsOneLineForTheJob(t *testing.T) {
	result := testjob.Job{Ranks: 4, Params: []string{"btl_shm_eager_limit=12x"}}.Launch(t, func() { mpi.Main(stuck) })
	wantOutput(t, result, 1, "btl_shm_eager_limit", "12x", "environment")
	if lines := strings.Count(result.Stderr, "\n"); lines != 1 {
		t.Errorf("%d lines:\n%s", lines, result.Stderr)
	}
}
