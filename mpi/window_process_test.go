package mpi_test

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

func needLinux(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("processes share memory only on Linux")
	}
}

func TestSharedMemoryServesAStoppedTarget(t *testing.T) {
	needLinux(t)
	testjob.Run(t, 2, func(c *mpi.Comm) error {
		return inWindow(c, 1, func(w *mpi.Window[int]) error {
			w.Local()[0] = os.Getpid()
			if err := w.Fence(); err != nil || c.Rank() == 1 {
				return errors.Join(err, w.Fence(), equal("the part", w.Local()[0], 5))
			}
			pid := w.Shared(1)[0]
			return errors.Join(syscall.Kill(pid, syscall.SIGSTOP), w.Lock(1), w.Put([]int{2}, 1, 0), w.Unlock(1),
				secondOf(w.FetchAndOp(3, 1, 0, mpi.Sum)), syscall.Kill(pid, syscall.SIGCONT), w.Fence())
		})
	})
}

// The victim spends nearly all its time holding the short lock of rank 0's part.
func TestSurvivorsOutliveARankKilledInAnAccumulation(t *testing.T) {
	needLinux(t)
	for _, component := range []string{"sm", "pt2pt"} {
		t.Run(component, func(t *testing.T) {
			testjob.Run(t, 3, func(c *mpi.Comm) error {
				const n = 1 << 16
				w, err := mpi.AllocWindow[int](c, n)
				victim := map[string]int{"sm": 2, "pt2pt": 0}[component] // under pt2pt, it is the target too
				if c.Rank() == victim {
					err = errors.Join(err, w.Lock(1))
				}
				if err = errors.Join(err, secondOf(c.Agree(0))); err != nil {
					return err
				}
				if c.Rank() == victim {
					time.AfterFunc(30*time.Millisecond, c.Crash)
					for ones := slices.Repeat([]int{1}, n); ; {
						_ = w.Accumulate(ones, 0, 0, mpi.Sum)
					}
				}
				for len(c.Failed()) == 0 && err == nil {
					err = secondOf(w.FetchAndOp(1, 0, 0, mpi.Sum))
				}
				if err = secondOf(w.FetchAndOp(1, 0, 0, mpi.Sum)); victim == 0 {
					err = hasClass(err, mpi.ErrProcFailed)
				}
				err = errors.Join(err, hasClass(w.Lock(1), mpi.ErrProcFailed))
				_, _ = c.Agree(0)
				return errors.Join(err, hasClass(w.Free(), mpi.ErrProcFailed))
			}, "mpi_ft_enable=true", "osc="+component)
		})
	}
}

func TestTheRaceDetectorReportsAMissingFence(t *testing.T) {
	if !testjob.Race {
		t.Skip("it needs the race detector")
	}
	for _, component := range []string{"sm", "pt2pt"} {
		t.Run(component, func(t *testing.T) {
			result := testjob.Job{Ranks: 1}.Launch(t, func() {
				var made, accessed sync.WaitGroup // no message may pass between the two
				made.Add(2)
				accessed.Add(2)
				_ = mpi.Run(2, func(c *mpi.Comm) error {
					return inWindow(c, 1, func(w *mpi.Window[int]) error {
						made.Done()
						made.Wait()
						defer accessed.Wait()
						defer accessed.Done()
						if c.Rank() == 0 {
							return errors.Join(w.Put([]int{1}, 1, 0), w.Flush(1))
						}
						return equal("the part is negative", w.Local()[0] < 0, false)
					})
				}, mpi.WithParam("osc", component))
			})
			if !strings.Contains(result.Stderr, "DATA RACE") {
				t.Errorf("the job ends with %+v", result)
			}
		})
	}
}

func TestAHangReportNamesWhoHoldsALock(t *testing.T) {
	for component, want := range map[string]string{"sm": "waits for the lock of rank 0, which rank 0 holds,", "pt2pt": "held by ranks [0], while rank 1"} {
		t.Run(component, func(t *testing.T) {
			needLinux(t)
			t.Parallel()
			result := testjob.Job{Ranks: 2, Params: []string{"osc=" + component}, Timeout: 2 * time.Second}.Launch(t, func() {
				mpi.Main(func(c *mpi.Comm) error {
					w, err := mpi.AllocWindow[int](c, 1)
					if c.Rank() == 0 {
						return errors.Join(err, w.Lock(0), w.Fence(), w.Fence())
					}
					return errors.Join(err, w.Fence(), w.Lock(0))
				})
			})
			if err := mentionsAll(result.Stderr, "rank 0 is in Window.Fence #2 on win_allocate", "rank 1 is in Window.Lock", "window_process_test.go",
				"holds the exclusive lock of rank 0", want, "(osc "+component+")"); err != nil {
				t.Error(err)
			}
		})
	}
}
