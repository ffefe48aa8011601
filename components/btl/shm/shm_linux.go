package shm

import (
	"errors"
	"fmt"
	"math"
	"net"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/framework/shmem"
	"github.com/mica-mpi/mica/params"
)

func init() {
	btl.Register("shm", func() btl.Component { return new(component) })
}

type component struct {
	limits              btl.Limits
	mechanism           *params.Param[int]
	singleCopyThreshold *params.Param[int]
	hugePages           *params.Param[bool]

	env       *framework.Env
	rings     *shmem.Rings
	ringBytes int
	memory    singleCopy
	listener  *net.UnixListener

	mu         sync.Mutex
	closed     bool
	sockets    map[*net.UnixConn]struct{}
	segments   []*shmem.Segment
	goroutines sync.WaitGroup
}

// The values of single_copy_mechanism, which are Open MPI's.
const (
	xpmem = iota
	cma
	knem
	emulated
	none
)

func (*component) Naming() framework.Naming {
	return framework.Naming{Aliases: []string{"sm", "vader"}}
}

func (c *component) RegisterParams(r *params.Registrar) {
	c.limits = btl.RegisterLimits(r, 65536, 8<<10)
	c.mechanism = r.Enum(params.Spec{
		Name: "single_copy_mechanism", Level: 3,
		Help: "How large messages move: cma copies them once, by process_vm_readv and process_vm_writev; " +
			"none and emulated copy them twice, through the rings. Mica lacks xpmem and knem: it warns, and uses cma.",
	}, cma, "xpmem", "cma", "knem", "emulated", "none")
	c.singleCopyThreshold = r.Size(params.Spec{
		Name: "single_copy_threshold", Level: 5,
		Help: "The smallest message that is copied once. Below it, two pipelined copies beat a system call.",
	}, 12<<10, 0, math.MaxInt)
	c.hugePages = r.Bool(params.Spec{
		Name: "single_copy_huge_pages", Level: 5,
		Help: "Move the buffers that peers copy most into transparent huge pages, which shortens a single copy by up to half. " +
			"Each move pauses the rank for up to a few milliseconds, and may add 2 MiB to its resident memory.",
	}, true)
}

// fragmentBytes is the step of a double copy's pipeline.
const fragmentBytes = 8 << 10

func (c *component) Init(env *framework.Env, receiver btl.Receiver) (*btl.Module, error) {
	if env.LocalSize() == 1 {
		return nil, fmt.Errorf("no other rank is on this node: %w", errors.ErrUnsupported)
	}
	probe, err := shmem.Create(1)
	if err != nil {
		// Not wrapped, since ENOSYS would pass for a quiet ErrUnsupported.
		return nil, errors.New("shared memory is unavailable: " + err.Error())
	}
	if err := probe.Close(); err != nil {
		return nil, err
	}
	c.env, c.rings = env, shmem.NewRings(env, receiver)
	if err := c.listen(); err != nil {
		return nil, err
	}

	// A node's rings number up to the square of its ranks.
	maxPayload := max(c.limits.EagerLimit.Get(), fragmentBytes)
	c.ringBytes = shmem.RingBytes(min(256<<10, 4<<20/env.LocalSize()), maxPayload)
	module := &btl.Module{
		Exclusivity: c.limits.Exclusivity.Get(),
		EagerLimit:  c.limits.EagerLimit.Get(),
		MaxPayload:  maxPayload,
		Reaches:     c.reaches,
		Connect:     c.connect,
		Traits:      btl.Traits{SharedMemory: true},
	}
	mechanism := c.mechanism.Get()
	if (mechanism == xpmem || mechanism == knem) && env.Rank() == 0 {
		env.Logger().Warn(c.mechanism.Name() + " asks for a mechanism that Mica lacks; using cma")
	}
	c.memory = singleCopy{logger: env.Logger(), threshold: c.singleCopyThreshold.Get(), pids: map[int]int{}}
	if c.hugePages.Get() {
		c.memory.hugePages = new(shmem.HugePages)
	}
	if mechanism != emulated && mechanism != none {
		allowPeersToCopy()
		module.Memory = &c.memory
		module.Traits.SingleCopy, module.Traits.HugePages = true, c.hugePages.Get()
	}
	return module, nil
}

func (c *component) reaches(peer int) bool {
	if peer == c.env.Rank() || !c.env.SameNode(peer) {
		return false
	}
	_, found, err := c.env.Lookup(peer)
	return found || err != nil // which connect then reports
}

func (c *component) connect(peer int) (btl.Endpoint, error) {
	segment, err := shmem.Create(c.ringBytes)
	if err != nil {
		return nil, err
	}
	c.keep(segment)
	defer segment.File.Close()
	socket, pid, err := c.dial(peer, segment.File)
	if errors.Is(err, unix.ECONNREFUSED) || errors.Is(err, unix.ECONNRESET) || errors.Is(err, unix.EPIPE) {
		return nil, errs.New(errs.ErrProcFailed, "%w", errEnded)
	}
	if err != nil {
		return nil, err
	}
	c.memory.pids[peer] = pid
	c.serve(socket, func() { c.watch(peer, socket) })
	return c.rings.AddWriter(segment.Bytes, doorbell(socket))
}

func (c *component) keep(segment *shmem.Segment) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.segments = append(c.segments, segment)
}

func (c *component) Close() (err error) {
	if c.listener == nil {
		return nil
	}
	c.mu.Lock()
	c.closed = true
	err = c.listener.Close()
	for socket := range c.sockets {
		_ = socket.Close() // its goroutine may just have done so
	}
	c.mu.Unlock()
	c.goroutines.Wait()

	// A last task may be reading a ring, so they go once the queue has run.
	unmapped := make(chan error, 1)
	c.env.Go(func() {
		var err error
		for _, segment := range c.segments {
			err = errors.Join(err, segment.Close())
		}
		unmapped <- err
	})
	return errors.Join(err, <-unmapped)
}
