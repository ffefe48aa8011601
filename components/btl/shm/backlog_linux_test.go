package shm_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

// Of 8 ranks, these two have not yet connected when the body starts.
const stopped, sender = 3, 6

// stoppedRank is where that rank listens, with the shortest queue.
type stoppedRank struct {
	Pid     int
	Address string
}

// stopWithFullQueue stops a rank of this job, and connects until its queue is full.
func (r stoppedRank) stopWithFullQueue() error {
	if err := unix.Kill(r.Pid, unix.SIGSTOP); err != nil {
		return err
	}
	for running := true; running; time.Sleep(time.Millisecond) {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", r.Pid))
		running = slices.ContainsFunc(threads, func(path string) bool {
			stat, _ := os.ReadFile(path)
			return !strings.Contains(string(stat), ") T ")
		})
	}
	for {
		socket, err := net.Dial("unixpacket", r.Address)
		if errors.Is(err, unix.EAGAIN) {
			return nil
		}
		if err != nil {
			return err
		}
		socket.Close() // it stays in the queue
	}
}

// sendPastFullQueue has the sender start a large message, call then, and wait.
func sendPastFullQueue(c *mpi.Comm, then func(pid int) error) error {
	var r stoppedRank
	if c.Rank() == stopped {
		fd, address, err := ownListener()
		if err = errors.Join(err, unix.Listen(fd, 0)); err != nil {
			return err
		}
		r = stoppedRank{os.Getpid(), address}
	}
	// By way of rank 2, which both have met.
	for _, hop := range [][2]int{{stopped, 2}, {2, sender}} {
		var err error
		if c.Rank() == hop[0] {
			err = mpi.SendObject(c, r, hop[1], 0)
		} else if c.Rank() == hop[1] {
			r, _, err = mpi.RecvObject[stoppedRank](c, hop[0], 0)
		}
		if err != nil {
			return err
		}
	}

	want := slices.Repeat([]int{42}, 100_000)
	switch c.Rank() {
	case stopped:
		got := make([]int, len(want))
		if _, err := c.Recv(mpi.Slice(got), mpi.AnySource, 1); err != nil || !slices.Equal(got, want) {
			return errors.Join(errors.New("the message is wrong"), err)
		}
	case sender:
		if err := r.stopWithFullQueue(); err != nil {
			return err
		}
		request := c.Isend(mpi.Slice(want), stopped, 1)
		time.Sleep(100 * time.Millisecond)
		if err := errors.Join(then(r.Pid), mpi.WaitAll(request)); err != nil || c.Transport(stopped) != "shm" {
			return fmt.Errorf("over %q: %w", c.Transport(stopped), err)
		}
	}
	return nil
}

func TestFullQueueOfConnections(t *testing.T) {
	for name, tc := range map[string]struct {
		signal  unix.Signal
		timeout string
		status  int
		want    string
	}{
		"drains":  {unix.SIGCONT, "0", 0, ""},
		"remains": {0, "200ms", 1, "no connection within btl_shm_connect_timeout=200ms"},
	} {
		t.Run(name, func(t *testing.T) {
			job := testjob.Job{Ranks: 8, Params: []string{"btl_shm_connect_timeout=" + tc.timeout}, Timeout: time.Minute}
			result := job.Launch(t, func() {
				mpi.Main(func(c *mpi.Comm) error {
					return sendPastFullQueue(c, func(pid int) error { return unix.Kill(pid, tc.signal) })
				})
			})
			if result.Status != tc.status || !strings.Contains(result.Stderr, tc.want) || tc.want == "" && result.Stderr != "" {
				t.Errorf("the job exited with %d and said:\n%s%s", result.Status, result.Stdout, result.Stderr)
			}
		})
	}
}
