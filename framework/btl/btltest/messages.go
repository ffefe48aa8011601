package btltest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/mpi"
)

// messageCases run beneath the real matching layer.
var messageCases = []struct {
	name string
	run  func(*route) error
}{
	{"MessageSizes", messageSizes},
	{"NonContiguous", nonContiguous},
	{"ReceiverMakesNoCall", receiverMakesNoCall},
}

// route is one rank's view of two ranks that the btl joins. They may be the same.
type route struct {
	world                  *mpi.Comm
	from, to               int
	eagerLimit, maxPayload int
	// sent is closed once the sender's messages have left.
	sent chan struct{}
}

// onRoute runs f on each rank of a job that has no other btl.
func (s *subject) onRoute(f func(*route) error) error {
	shared := route{sent: make(chan struct{})}
	err := s.inJob(func(j *testJob) error {
		from, to := j.pair()
		shared.from, shared.to, shared.maxPayload = from.number, to.number, j.maxPayload()
		shared.eagerLimit = max(min(from.module.EagerLimit, j.maxPayload()), 0)
		return nil
	})
	if err != nil {
		return err
	}
	// An include list could admit another btl too, as shm's admits inproc.
	opts := append(s.opts, mpi.WithParam("btl", "^"+strings.Join(s.others, ",")),
		mpi.WithParam("mpi_hang_timeout", (s.timeout/2).String()))
	return s.within("the job ends; its ranks log what they wait for", func() error {
		return mpi.Run(max(shared.from, shared.to)+1, func(world *mpi.Comm) error {
			r := shared
			if r.world = world; world.Rank() == r.from && world.Transport(r.to) != s.name {
				return fmt.Errorf("rank %d is reached by btl %q", r.to, world.Transport(r.to))
			}
			return f(&r)
		}, opts...)
	})
}

// carry moves one message, which both ends start in either order.
func (r *route) carry(send, recv mpi.Buffer, check func() error) error {
	var requests []*mpi.Request
	if r.world.Rank() == r.from {
		requests = append(requests, r.world.Isend(send, r.to, 0))
	}
	if r.world.Rank() == r.to {
		requests = append(requests, r.world.Irecv(recv, r.from, 0))
	}
	if err := mpi.WaitAll(requests...); err != nil || r.world.Rank() != r.to {
		return err
	}
	return check()
}

func messageSizes(r *route) error {
	longest := 2*r.maxPayload + 1
	source, room := noise(longest+noiseShifts), make([]byte, longest)
	for i, length := range append(edgeLengths(r.maxPayload+1, r.eagerLimit, r.maxPayload), longest) {
		want, got := source[i:][:length], room[:length]
		if err := r.carry(mpi.Slice(want), mpi.Slice(got), func() error { return compare(got, want) }); err != nil {
			return fmt.Errorf("a message of %d bytes: %w", length, err)
		}
	}
	return nil
}

func nonContiguous(r *route) error {
	const block = 24
	for _, blocks := range []int{3, r.eagerLimit/block + 1, 10_000} {
		source, got := noise(2*block*blocks), make([]byte, 3*block*blocks)
		want := slices.Clone(got)
		for i := range blocks {
			copy(want[3*block*i:][:block], source[2*block*i:])
		}
		send := mpi.View(source, 1, datatype.Vector(blocks, block, 2*block, datatype.For[byte]()))
		recv := mpi.View(got, 1, datatype.Vector(blocks, block, 3*block, datatype.For[byte]()))
		if err := r.carry(send, recv, func() error { return compare(got, want) }); err != nil {
			return fmt.Errorf("a vector of %d blocks: %w", blocks, err)
		}
	}
	return nil
}

func receiverMakesNoCall(r *route) error {
	want, got := noise(r.maxPayload+1), make([]byte, r.maxPayload+1)
	var receive *mpi.Request
	if r.world.Rank() == r.to {
		receive = r.world.Irecv(mpi.Slice(got), r.from, 0)
	}
	if r.world.Rank() == r.from {
		time.Sleep(20 * time.Millisecond) // for the receiver's engine to sleep
		err := r.world.Ssend(mpi.Slice(want), r.to, 0)
		if close(r.sent); err != nil {
			return err
		}
	}
	if receive == nil {
		return nil
	}
	<-r.sent
	if _, err := receive.Wait(); err != nil {
		return err
	}
	return compare(got, want)
}
