//go:build linux

package jobs

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

// mebibytes returns a figure of /proc/self/status.
func mebibytes(field string) float64 {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		panic(err)
	}
	kibibytes, _ := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	return kibibytes / 1024
}

func below(what string, got, limit float64) error {
	fmt.Printf("%s: %.2f\n", what, got)
	// The race detector multiplies both memory and work.
	if got >= limit && !testjob.Race {
		return fmt.Errorf("%s is %.2f, want under %v", what, got, limit)
	}
	return nil
}

func flood(blocking bool) func(c *mpi.Comm) error {
	return func(c *mpi.Comm) error {
		if c.Rank() == 0 {
			// Nonblocking sends share memory, in which successive messages overlap.
			indices := make([]int, floodMessages+128)
			var rs []*mpi.Request
			for i := range floodMessages {
				indices[i] = i
			}
			for i := range floodMessages {
				if b := mpi.Slice(indices[i : i+128]); !blocking {
					rs = append(rs, c.Isend(b, 1, 0))
				} else if err := c.Send(b, 1, 0); err != nil {
					return err
				}
			}
			return errors.Join(c.Send(mpi.Buffer{}, 1, 1), mpi.WaitAll(rs...))
		}
		// Every nonblocking send has arrived by the time that the last message has.
		last := c.Irecv(mpi.Buffer{}, 0, 1)
		if blocking {
			time.Sleep(500 * time.Millisecond)
		} else {
			<-last.Done()
		}
		got := make([]int, 128)
		for i := range floodMessages {
			if _, err := c.Recv(mpi.Slice(got), 0, 0); err != nil || got[0] != i {
				return fmt.Errorf("message %d holds %d, %w", i, got[0], err)
			}
		}
		limit := 320.0 // 2 million offers of 120 bytes, the credit, and the runtime
		if blocking {
			limit = 96
		}
		return errors.Join(mpi.WaitAll(last), below("the receiver's peak MiB", mebibytes("VmHWM"), limit))
	}
}

func TestFloodIsBounded(t *testing.T) {
	if testjob.Race {
		t.Skip("the race detector multiplies memory")
	}
	for _, btl := range transports {
		for _, blocking := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s,blocking=%v", btl, blocking), func(t *testing.T) {
				// Once credit has run out, every message costs a round trip.
				job := testjob.Job{Ranks: 2, Params: []string{"btl=" + btl}, Timeout: 10 * time.Minute}
				result := job.Launch(t, func() { mpi.Main(flood(blocking)) })
				wantOutput(t, result, 0)
				t.Log(result.Stdout)
			})
		}
	}
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

func TestBlockedRanksSleep(t *testing.T) {
	const held = 2 * time.Second
	for _, btl := range transports {
		t.Run(btl, func(t *testing.T) {
			t.Parallel()
			t.Log(testjob.Run(t, 3, func(c *mpi.Comm) error {
				pair, err := c.Split(c.Rank()/2, 0)
				if err = errors.Join(err, pair.Barrier()); err != nil {
					return err
				}
				before := cpuSeconds()
				switch c.Rank() {
				case 0:
					time.Sleep(held)
					err = errors.Join(pair.Barrier(), c.Send(mpi.Buffer{}, 2, 0))
				case 1:
					err = pair.Barrier()
				case 2:
					_, err = c.Recv(mpi.Buffer{}, 0, 0)
				}
				return errors.Join(err, below("percent of a core", 100*(cpuSeconds()-before)/held.Seconds(), 2))
			}, "btl="+btl).Stdout)
		})
	}
}

func TestCostGrowsWithPeersNotWithTheJob(t *testing.T) {
	for _, ranks := range []int{6, 64} {
		t.Run(strconv.Itoa(ranks), func(t *testing.T) {
			if testjob.Race && ranks > 6 {
				t.Skip("too large under the race detector")
			}
			t.Log(testjob.Run(t, ranks, func(c *mpi.Comm) error {
				sum, err := mpi.AllreduceValue(c, c.Rank(), mpi.Sum)
				if err != nil || sum != ranks*(ranks-1)/2 {
					return fmt.Errorf("the sum is %d, %w", sum, err)
				}
				files, err := os.ReadDir("/proc/self/fd")
				most := []float64{mebibytes("RssAnon"), float64(len(files))}
				if err = errors.Join(err, c.Allreduce(mpi.InPlace, mpi.Slice(most), mpi.Max)); err != nil || c.Rank() != 0 {
					return err
				}
				return errors.Join(below("private MiB", most[0], 25), below("open files", most[1], 40))
			}).Stdout)
		})
	}
}

func TestWarmCallsAllocateNothing(t *testing.T) {
	if testjob.Race {
		t.Skip("the race detector defeats sync.Pool")
	}
	for _, params := range [][]string{{"btl=shm"}, {"coll=^sm"}, {"btl=tcp"}} {
		t.Run(params[0], func(t *testing.T) {
			testjob.Run(t, 2, func(c *mpi.Comm) (err error) {
				note := func(callErr error) {
					if callErr != nil {
						err = errors.Join(err, callErr)
					}
				}
				wait := func(r *mpi.Request) { _, waitErr := r.Wait(); note(waitErr) }
				peer := 1 - c.Rank()
				for _, count := range []int{2, 2000, 100_000} {
					a, b := mpi.Slice(make([]float64, count)), mpi.Slice(make([]float64, count))
					persistent, initErr := c.AllreduceInit(a, b, mpi.Sum)
					note(initErr)
					for _, tc := range []struct {
						name string
						most float64
						call func()
					}{
						{"Sendrecv", 0, func() { _, callErr := c.Sendrecv(a, peer, 0, b, peer, 0); note(callErr) }},
						{"Irecv and Send", 1, func() { r := c.Irecv(b, peer, 0); note(c.Send(a, peer, 0)); wait(r) }},
						{"Isend and Recv", 1, func() { r := c.Isend(a, peer, 0); _, callErr := c.Recv(b, peer, 0); note(callErr); wait(r) }},
						{"Barrier", 0, func() { note(c.Barrier()) }},
						{"Bcast", 0, func() { note(c.Bcast(a, 0)); note(c.Bcast(a, 1)) }},
						{"Reduce", 0, func() { note(c.Reduce(a, b, mpi.Sum, 0)); note(c.Reduce(a, b, mpi.Sum, 1)) }},
						{"Allreduce", 0, func() { note(c.Allreduce(a, b, mpi.Sum)) }},
						{"Alltoall", 0, func() { note(c.Alltoall(a, b)) }},
						{"Iallreduce", 1, func() { wait(c.Iallreduce(a, b, mpi.Sum)) }},
						{"Start", 0, func() { note(persistent.Start()); wait(persistent) }},
					} {
						if n := testing.AllocsPerRun(100, tc.call); n > tc.most {
							note(fmt.Errorf("%s of %d elements allocates %v times", tc.name, count, n))
						}
					}
				}
				return err
			}, params...)
		})
	}
}
