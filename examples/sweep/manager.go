package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/mica-mpi/mica/mpi"
)

const managerRank, noTask = 0, -1

// manager has each unfinished task in exactly one place: waiting, or with one worker.
type manager struct {
	sweep
	world *mpi.Comm
	out   io.Writer

	waiting []int       // tasks
	taskOf  map[int]int // by busy worker
	idle    []int       // workers
}

func newManager(s sweep, world *mpi.Comm, out io.Writer) *manager {
	m := &manager{sweep: s, world: world, out: out, taskOf: map[int]int{}}
	for task := range int(s.tasks) {
		m.waiting = append(m.waiting, task)
	}
	for worker := 1; worker < world.Size(); worker++ {
		m.idle = append(m.idle, worker)
	}
	return m
}

func (m *manager) run() error {
	for {
		if err := m.assign(); err != nil {
			return err
		}
		if len(m.taskOf) == 0 {
			break
		}
		if err := m.collect(); err != nil {
			return err
		}
	}
	for _, task := range m.waiting { // no worker is left
		m.print(task, m.exponent(task))
	}
	for _, worker := range m.idle {
		if err := m.send(noTask, worker); err != nil {
			return err
		}
	}
	return nil
}

func (m *manager) assign() error {
	for ; len(m.waiting) > 0 && len(m.idle) > 0; m.waiting, m.idle = m.waiting[1:], m.idle[1:] {
		m.taskOf[m.idle[0]] = m.waiting[0]
		if err := m.send(m.waiting[0], m.idle[0]); err != nil {
			return err
		}
	}
	return nil
}

// send leaves a worker's death for collect to find.
func (m *manager) send(task, worker int) error {
	if err := m.world.Send(mpi.Ptr(&task), worker, 0); !errors.Is(err, mpi.ErrProcFailed) {
		return err
	}
	return nil
}

// collect waits for a result or a death.
func (m *manager) collect() error {
	var result float64
	status, err := m.world.Recv(mpi.Ptr(&result), mpi.AnySource, 0)
	if errors.Is(err, mpi.ErrProcFailed) && m.requeueLostTasks() {
		return nil
	}
	// A result may have arrived just before its worker's task was taken back.
	if task, busy := m.taskOf[status.Source]; err == nil && busy {
		delete(m.taskOf, status.Source)
		m.idle = append(m.idle, status.Source)
		m.print(task, result)
	}
	return err
}

// requeueLostTasks acknowledges the new deaths, and reports whether there were any.
func (m *manager) requeueLostTasks() bool {
	dead := m.world.Failed()[m.world.AckFailed(0):]
	for _, worker := range dead {
		if task, busy := m.taskOf[worker]; busy {
			m.waiting = append(m.waiting, task)
		}
		delete(m.taskOf, worker)
		m.idle = slices.DeleteFunc(m.idle, func(w int) bool { return w == worker })
	}
	m.world.AckFailed(m.world.AckFailed(0) + len(dead))
	return len(dead) > 0
}

func (m *manager) print(task int, exponent float64) {
	fmt.Fprintf(m.out, "rate %.6f  exponent %+.4f\n", m.rate(task), exponent)
}
