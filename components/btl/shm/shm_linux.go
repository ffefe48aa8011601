package shm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/framework/btl/sockets"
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
	connectTimeout      *params.Param[time.Duration]

	env       *framework.Env
	process   *process // nil unless the ranks are goroutines
	rings     *shmem.Rings
	ringBytes int
	memory    singleCopy

	ctx        context.Context // ends with Close
	cancel     context.CancelFunc
	goroutines sync.WaitGroup
	mu         sync.Mutex
	segments   []*shmem.Segment
}

// process is what the goroutine ranks of one job share.
type process struct {
	// listeners maps a rank to a function that makes it listen and says where.
	// A job that inproc serves never calls one, and so opens no socket.
	listeners sync.Map
	probed    sync.Once
	probeErr  error
}

type listenFunc = func() (address string, err error)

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
	c.connectTimeout = r.Duration(params.Spec{
		Name: "connect_timeout", Level: 3,
		Help: "How long to keep trying a first connection that fails for a reason that may pass, such as a peer whose queue of connections is full; 0 is for ever.",
	}, 10*time.Minute)
}

// fragmentBytes is the step of a double copy's pipeline.
const fragmentBytes = 8 << 10

func (c *component) Init(env *framework.Env, receiver btl.Receiver) (*btl.Module, error) {
	if env.LocalSize() == 1 {
		return nil, fmt.Errorf("no other rank is on this node: %w", errors.ErrUnsupported)
	}
	c.env, c.process, c.rings = env, framework.Shared[process](env), shmem.NewRings(env, receiver)
	c.ctx, c.cancel = context.WithCancel(context.Background())
	if err := c.advertise(); err != nil {
		c.cancel()
		// Not wrapped, since ENOSYS would pass for a quiet ErrUnsupported, and a
		// shortage for a reason not to start at all.
		return nil, errors.New("shared memory is unavailable: " + c.shortageOr(err, err).Error())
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
		if c.process == nil {
			allowPeersToCopy()
		}
		module.Memory = &c.memory
		module.Traits.SingleCopy, module.Traits.HugePages = true, c.hugePages.Get()
	}
	return module, nil
}

// advertise lets the other ranks find this one, if it can make segments.
func (c *component) advertise() error {
	if p := c.process; p != nil {
		if p.probed.Do(func() { p.probeErr = probe() }); p.probeErr == nil {
			p.listeners.Store(c.env.Rank(), sync.OnceValues(c.listen))
		}
		return p.probeErr
	}
	if err := probe(); err != nil {
		return err
	}
	return sockets.Retry(c.ctx, c.connectTimeout.Get(), func() error {
		address, err := c.listen()
		if err == nil {
			c.env.Publish([]byte(address))
		}
		return err
	})
}

func probe() error {
	segment, err := shmem.Create(1)
	if err != nil {
		return err
	}
	return segment.Close()
}

func (c *component) reaches(peer int) bool {
	if peer == c.env.Rank() || !c.env.SameNode(peer) {
		return false
	}
	if c.process != nil {
		_, found := c.process.listeners.Load(peer)
		return found
	}
	_, found, err := c.env.Lookup(peer)
	return found || err != nil // which connect then reports
}

// addressOf returns where a peer that this rank reaches listens.
func (c *component) addressOf(peer int) (string, error) {
	if c.process != nil {
		listen, _ := c.process.listeners.Load(peer)
		return listen.(listenFunc)()
	}
	address, _, err := c.env.Lookup(peer)
	return string(address), err
}

func (c *component) keep(segment *shmem.Segment) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.segments = append(c.segments, segment)
}

func (c *component) Close() error {
	if c.ctx == nil {
		return nil
	}
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.goroutines.Wait()

	// A queued task may still read a ring, so unmap them from the end of the engine's queue.
	unmapped := make(chan error, 1)
	c.env.Go(func() {
		var err error
		for _, segment := range c.segments {
			err = errors.Join(err, segment.Close())
		}
		unmapped <- err
	})
	return <-unmapped
}
