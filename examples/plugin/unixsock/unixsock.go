// Package unixsock is btl/unix, a transport over Unix stream sockets between the
// ranks of one node. Each rank listens in a temporary directory that only its user
// may enter, and each direction of a pair of ranks has a connection of its own.
package unixsock

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/params"
)

func init() {
	btl.Register("unix", func() btl.Component { return new(transport) })
}

// After Init, only code inside the engine touches a transport, so it needs no lock.
type transport struct {
	limits   btl.Limits
	env      *framework.Env
	receiver btl.Receiver

	dir      string
	listener int
	readers  []*reader
	writers  []*writer
	lost     map[int]error // by peer, until reported
}

// The exclusivity lies above tcp's and below shm's.
func (t *transport) RegisterParams(r *params.Registrar) {
	t.limits = btl.RegisterLimits(r, 1000, 32<<10)
}

func (t *transport) Init(env *framework.Env, receiver btl.Receiver) (_ *btl.Module, err error) {
	t.env, t.receiver, t.lost = env, receiver, map[int]error{}
	if t.dir, err = os.MkdirTemp("", "mica-"); err != nil {
		return nil, err
	}
	path := filepath.Join(t.dir, "s")
	if t.listener, err = socket(path, listen); err != nil {
		err = errors.Join(err, os.RemoveAll(t.dir))
		t.dir = ""
		return nil, err
	}
	env.Publish([]byte(path))
	env.AddPoller(framework.Poller{Poll: t.poll, Arm: t.arm})
	return &btl.Module{
		Exclusivity: t.limits.Exclusivity.Get(),
		EagerLimit:  t.limits.EagerLimit.Get(),
		MaxPayload:  max(t.limits.EagerLimit.Get(), 64<<10),
		Reaches:     t.reaches,
		Connect:     t.connect,
	}, nil
}

func (t *transport) reaches(peer int) bool {
	if peer == t.env.Rank() || !t.env.SameNode(peer) {
		return false
	}
	_, found, err := t.env.Lookup(peer)
	return found && err == nil
}

func (t *transport) connect(peer int) (btl.Endpoint, error) {
	path, _, err := t.env.Lookup(peer)
	if err != nil {
		return nil, err
	}
	fd, err := socket(string(path), syscall.Connect)
	if errors.Is(err, syscall.ECONNREFUSED) { // no other btl would reach it either
		return nil, errs.New(errs.ErrProcFailed, "rank %d has ended: %v", peer, err)
	}
	if err != nil {
		return nil, err
	}
	w := &writer{fd: fd, rank: t.env.Rank(), lose: func(cause error) { t.lost[peer] = cause }}
	t.writers = append(t.writers, w)
	return w, nil
}

func (t *transport) poll() (worked bool) {
	for _, w := range t.writers {
		worked = w.flush() || worked
	}
	if fd, _, err := syscall.Accept(t.listener); err == nil && adopt(fd) == nil {
		t.readers, worked = append(t.readers, &reader{fd: fd, peer: -1}), true
	}
	t.readers = slices.DeleteFunc(t.readers, func(r *reader) bool {
		read, err := r.read(t.receiver)
		worked = worked || read
		if err != nil {
			syscall.Close(r.fd)
			if r.peer >= 0 {
				t.lost[r.peer] = err
			}
		}
		return err != nil
	})
	if worked || len(t.lost) == 0 {
		return worked
	}
	// Nothing more came, so all that the lost peers sent has been delivered.
	for peer, cause := range t.lost {
		delete(t.lost, peer)
		t.receiver.Fail(peer, fmt.Errorf("the Unix socket closed: %w", cause))
	}
	return true
}

func (t *transport) arm(watch func(fd int, writable bool)) {
	watch(t.listener, false)
	for _, r := range t.readers {
		watch(r.fd, false)
	}
	for _, w := range t.writers {
		if len(w.unsent) > 0 {
			watch(w.fd, true)
		}
	}
}

func (t *transport) Close() error {
	if t.dir == "" {
		return nil
	}
	for _, r := range t.readers {
		syscall.Close(r.fd)
	}
	for _, w := range t.writers {
		syscall.Close(w.fd)
	}
	return errors.Join(syscall.Close(t.listener), os.RemoveAll(t.dir))
}
