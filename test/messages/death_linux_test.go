package messages

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

// keepLauncherConnected makes a copy of the launcher's socket, which outlives vanish.
func keepLauncherConnected() {
	fd, err := strconv.Atoi(os.Getenv("PMI_FD"))
	if err == nil {
		_, err = syscall.Dup(fd)
	}
	if err != nil {
		panic(err)
	}
}

// vanish closes this rank's connections to its peers, as a death does. The process lives
// on, so the launcher does not end the job and the survivors may take their time.
func vanish() {
	sleep, err := exec.LookPath("sleep")
	if err == nil {
		err = syscall.Exec(sleep, []string{"sleep", "600"}, nil)
	}
	panic(err)
}

type death struct {
	peer  int
	cause error
}

func (m *messenger) deaths() (deaths <-chan death, remove func()) {
	told := make(chan death, 8)
	return told, m.env.OnPeerDeath(func(peer int, cause error) { told <- death{peer, cause} })
}

func TestComponentMessagesBesideADeadPeer(t *testing.T) {
	const victim, succeeded, goroutines, length = 2, 42, 8, 1000
	var all messengers
	namesVictim := func(err error) error {
		return errors.Join(hasClass(err, mpi.ErrProcFailed), equal("the victim named", strings.Contains(fmt.Sprint(err), "rank 2"), true))
	}
	// The victim is in the middle of long messages in both directions.
	die := func(m *messenger) {
		seen := [victim]int{}
		m.handle(func(got message) {
			if seen[got.peer]++; min(seen[0], seen[1]) == 3 {
				m.env.SendMessage(0, [2]uint64{}, pattern(), nil)
				m.env.SendMessage(1, [2]uint64{}, pattern(), nil)
				vanish()
			}
		})
		select {}
	}
	body := func(c *mpi.Comm) error {
		m, other := all.of(c), 1-c.Rank()
		if c.Rank() == victim {
			die(m)
		}
		deaths, _ := m.deaths()
		unwanted, remove := m.deaths()
		remove()
		verdict, results := expectStreams(m, goroutines, length), make(chan error)
		for i := range uint64(goroutines) {
			go func() {
				var err error
				for err == nil {
					err = m.send(victim, [2]uint64{}, pattern()[:1<<20])
				}
				results <- errors.Join(namesVictim(err), stream{i, length}.run(m, other))
			}()
		}
		err := <-verdict
		for range goroutines {
			err = errors.Join(err, <-results)
		}
		late, _ := m.deaths()
		for _, d := range []death{<-deaths, <-late} {
			err = errors.Join(err, equal("the dead peer", d.peer, victim), namesVictim(d.cause))
		}
		err = errors.Join(err, namesVictim(errorOf(c.Recv(mpi.Buffer{}, victim, 0))),
			equal("the number of other notices", len(deaths)+len(late)+len(unwanted), 0))
		if err == nil {
			err = errorOf(c.Sendrecv(mpi.Buffer{}, other, 0, mpi.Buffer{}, other, 0))
		}
		if err == nil && c.Rank() == 0 {
			c.Abort(succeeded)
		} else if err == nil {
			select {}
		}
		return err
	}
	for _, btl := range processBTLs() {
		t.Run(btl, func(t *testing.T) {
			job := testjob.Job{Ranks: 3, Params: []string{"btl=" + btl}}
			result := job.Launch(t, func() {
				keepLauncherConnected()
				mpi.Main(body, all.component("messenger", nil))
			})
			if result.Status != succeeded {
				t.Errorf("the job exited with %d:\n%s", result.Status, result.Stderr)
			}
		})
	}
}
