// Probe is the job that the cluster tests launch. Its first argument names what
// it does.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/mica-mpi/mica/mpi"
)

func main() {
	mpi.Main(map[string]func(*mpi.Comm) error{
		"survey":         survey,
		"die":            die,
		"abort":          abort,
		"idle":           idle,
		"stop":           stop,
		"iterate":        iterate,
		"targets":        targets,
		"vanish-idle":    func(world *mpi.Comm) error { return vanish(world, false) },
		"vanish-sending": func(world *mpi.Comm) error { return vanish(world, true) },
	}[os.Args[1]])
}

// survey has all pairs talk, and prints each rank's transports and listeners.
func survey(world *mpi.Comm) error {
	rank, size := world.Rank(), world.Size()
	senders := slices.Repeat([]int{rank}, size)
	if err := world.Alltoall(mpi.InPlace, mpi.Slice(senders)); err != nil {
		return err
	}
	ones := slices.Repeat([]int{1}, 1<<18)
	if err := world.Allreduce(mpi.InPlace, mpi.Slice(ones), mpi.Sum); err != nil {
		return err
	}
	var transports []string
	for peer, sender := range senders {
		if sender != peer {
			return fmt.Errorf("rank %d answered for rank %d", sender, peer)
		}
		transports = append(transports, world.Transport(peer))
	}
	if slices.Min(ones) != size || slices.Max(ones) != size {
		return errors.New("the sum is wrong")
	}

	sockets, err := exec.Command("ss", "--no-header", "--listening", "--tcp", "--numeric", "--processes").Output()
	var listeners []string
	for line := range strings.Lines(string(sockets)) {
		// Hydra's ranks inherit its own listener.
		if strings.Contains(line, fmt.Sprintf("pid=%d,", os.Getpid())) && !strings.Contains(line, "hydra") {
			listeners = append(listeners, strings.Fields(line)[3])
		}
	}
	slices.Sort(listeners)
	fmt.Printf("rank %d uses %v\nrank %[1]d listens on %[3]v\n", rank, transports, listeners)
	return err
}

// idle says so, and makes no further call.
func idle(world *mpi.Comm) error {
	if err := world.Barrier(); err != nil {
		return err
	}
	fmt.Println("idle")
	time.Sleep(time.Hour)
	return nil
}

// abort has rank 1 abort with the code 7 while the others wait for it.
func abort(world *mpi.Comm) error {
	if world.Rank() == 1 {
		world.Abort(7)
	}
	return world.Barrier()
}

// die kills the last rank while rank 0 waits for it, and the rest for nothing.
func die(world *mpi.Comm) error {
	if err := world.Barrier(); err != nil {
		return err
	}
	switch last := world.Size() - 1; world.Rank() {
	case 0:
		return awaitLoss(world, last)
	case last:
		time.Sleep(200 * time.Millisecond)
		return syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}
	time.Sleep(time.Hour)
	return nil
}

func awaitLoss(world *mpi.Comm, peer int) error {
	_, err := world.Recv(mpi.Buffer{}, peer, 0)
	if errors.Is(err, mpi.ErrProcFailed) {
		return fmt.Errorf("rank %d lost its peer: %w", world.Rank(), err)
	}
	return errors.Join(errors.New("the receive did not report a failed peer"), err)
}

// vanish has rank 0 run the remaining arguments, which cut rank 1 off.
func vanish(world *mpi.Comm, sending bool) error {
	if err := world.Barrier(); err != nil {
		return err
	}
	if world.Rank() == 1 {
		time.Sleep(time.Hour)
	}
	time.Sleep(500 * time.Millisecond) // for the last acknowledgement
	if out, err := exec.Command(os.Args[2], os.Args[3:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	if sending {
		world.Isend(mpi.Slice(make([]byte, 1000)), 1, 0)
	}
	return awaitLoss(world, 1)
}

// stop stops rank 1 for several timeouts, with more on its way than sockets hold.
func stop(world *mpi.Comm) error {
	const messages = 1000
	message := mpi.Slice(make([]byte, 16<<10))
	pid := os.Getpid()
	if err := world.Bcast(mpi.Ptr(&pid), 1); err != nil {
		return err
	}
	if world.Rank() == 1 {
		for range messages {
			if _, err := world.Recv(message, 0, 0); err != nil {
				return err
			}
		}
		fmt.Println("rank 1 received everything")
		return nil
	}
	if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
		return err
	}
	time.AfterFunc(7*time.Second, func() { _ = syscall.Kill(pid, syscall.SIGCONT) })
	for range messages {
		if err := world.Send(message, 1, 0); err != nil {
			return err
		}
	}
	return nil
}
