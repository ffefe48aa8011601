package mpi_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/internal/extent"
	"github.com/mica-mpi/mica/internal/library"
	"github.com/mica-mpi/mica/internal/peer"
	"github.com/mica-mpi/mica/internal/rma"
	"github.com/mica-mpi/mica/internal/window"
	"github.com/mica-mpi/mica/mpi"
)

// Rank 0 attaches some of its memory, and then each rank in turn swaps random vectors there.
func TestADynamicWindowReachesOnlyWhatIsAttached(t *testing.T) {
	const memoryBytes, accesses = 96, 400
	pieces := [][2]int{{8, 24}, {24, 40}, {41, 60}, {70, 90}}
	isAttached := func(at int) bool {
		return slices.ContainsFunc(pieces[:3], func(p [2]int) bool { return p[0] <= at && at < p[1] })
	}
	memory, want := make([]byte, memoryBytes), make([]byte, memoryBytes)
	base, random := int(extent.Of(datatype.Bytes(memory)).Low), rand.New(rand.NewPCG(3, 4))

	swap := func(w *window.Window) (served bool, err error) {
		count, blockBytes, at := 1+random.IntN(3), 1+random.IntN(12), random.IntN(memoryBytes)
		stride := (blockBytes + 1 + random.IntN(20)) * (1 - 2*random.IntN(2))
		data, old := bytes.Repeat([]byte{byte(1 + random.IntN(255))}, count*blockBytes), make([]byte, count*blockBytes)
		var places []int
		for i := range data {
			places = append(places, at+i/blockBytes*stride+i%blockBytes)
		}
		err = cmp.Or(w.AccessUntyped(&window.View{
			Atomic: true, Fetch: true, Data: datatype.Bytes(data), Result: datatype.Bytes(old),
			At: base + at, Count: 1, Type: datatype.Vector(count, blockBytes, stride, datatype.For[byte]()),
		}, rma.Replace, 1), w.Flush(0))
		served = !slices.ContainsFunc(places, func(at int) bool { return !isAttached(at) })
		if served && err != nil || !served && !errors.Is(err, mpi.ErrRange) {
			return served, fmt.Errorf("a swap of bytes %v gives %w", places, err)
		}
		for i := 0; served && i < len(places); i++ {
			if old[i] != want[places[i]] {
				return served, fmt.Errorf("a swap of bytes %v fetches %v from %v", places, old, want)
			}
			want[places[i]] = data[i]
		}
		return served, nil
	}

	runGoroutines(t, 2, func(c *mpi.Comm) error {
		w, err := library.NewWindow[*mpi.Window[byte], *mpi.Request](c, library.WindowPart{Dynamic: true})
		if err != nil {
			return err
		}
		if attached := w.Core.Own().Attached; c.Rank() == 0 {
			for _, p := range slices.Backward(pieces) {
				err = cmp.Or(err, attached.Attach(memory[p[0]:p[1]]))
			}
			err = cmp.Or(err, attached.Detach(base+pieces[3][0]))
		}
		for origin := range c.Size() {
			if err = cmp.Or(err, w.Public.Fence()); origin != c.Rank() {
				continue
			}
			count := map[bool]int{}
			for i := 0; i < accesses && err == nil; i++ {
				var served bool
				served, err = swap(w.Core)
				count[served]++
			}
			if err == nil && min(count[true], count[false]) < accesses/10 {
				err = fmt.Errorf("the swaps are too much alike: %v", count)
			}
		}
		return cmp.Or(err, w.Public.Free())
	})
	if !bytes.Equal(memory, want) {
		t.Errorf("the memory holds %v, want %v", memory, want)
	}
}

func TestAllocatedPartsAreAlignedAsTheStrictestRankAsks(t *testing.T) {
	overEveryTransport(t, 3, func(c *mpi.Comm) error {
		part := library.WindowPart{Allocated: true, Bytes: 7 + c.Rank(), AlignBytes: 512 << c.Rank()}
		w, err := library.NewWindow[*mpi.Window[byte], *mpi.Request](c, part)
		if err != nil {
			return err
		}
		own := extent.Of(datatype.Bytes(w.Public.Local()))
		return errors.Join(equal("the misalignment", own.Low%2048, 0), equal("the length", int(own.High-own.Low), part.Bytes), w.Public.Free())
	})
}

func TestARejectedAccessLeavesLaterResultsInPlace(t *testing.T) {
	memory := bytes.Repeat([]byte{9}, 1000)
	base := int(extent.Of(datatype.Bytes(memory)).Low)
	runGoroutines(t, 2, func(c *mpi.Comm) error {
		part := library.WindowPart{Dynamic: true, Info: mpi.Info{"osc_pt2pt_batch_size": "256"}}
		w, err := library.NewWindow[*mpi.Window[byte], *mpi.Request](c, part)
		if err == nil && c.Rank() == 0 {
			err = w.Core.Own().Attached.Attach(memory[1:])
		}
		if err = cmp.Or(err, c.Barrier()); err != nil {
			return err
		}
		if first, second := make([]byte, len(memory)), make([]byte, 500); c.Rank() == 1 {
			// Only the first of several batches is rejected.
			err = cmp.Or(w.Core.Get(first, 0, base), w.Core.Get(second, 0, base+1), w.Core.Flush(0))
			if !errors.Is(err, mpi.ErrRange) || first[0] != 0 || !bytes.Equal(first[256:], memory[256:]) || !bytes.Equal(second, memory[:500]) {
				return fmt.Errorf("the gets give %v and %v: %w", first, second, err)
			}
		}
		return w.Public.Free()
	})
}

func TestAFlushReportsAnAccessThatWasDroppedWithARequest(t *testing.T) {
	memory := make([]byte, 8)
	base := int(extent.Of(datatype.Bytes(memory)).Low)
	runGoroutines(t, 2, func(c *mpi.Comm) error {
		w, err := library.NewWindow[*mpi.Window[byte], *mpi.Request](c, library.WindowPart{Dynamic: true})
		if err == nil && c.Rank() == 0 {
			err = w.Core.Own().Attached.Attach(memory[1:])
		}
		if err = cmp.Or(err, c.Barrier()); err == nil && c.Rank() == 1 {
			complete := func() error {
				outcome := make(chan error, 1)
				w.Core.OnComplete(0, func(err error) { outcome <- err })
				return <-outcome
			}
			err = errors.Join(w.Core.Put([]byte{1}, 0, base+1), w.Core.Put([]byte{1}, 0, base), hasClass(complete(), mpi.ErrRange),
				w.Core.Put([]byte{1}, 0, base+2), complete(), hasClass(w.Core.Flush(0), mpi.ErrRange), w.Core.Flush(0))
		}
		return cmp.Or(err, w.Public.Free())
	})
}

// A transport fails a living peer with ErrArg if either lacks descriptors, say.
func TestALockFailsIfItsTargetIsCutOff(t *testing.T) {
	for _, component := range []string{"sm", "pt2pt"} {
		err := mpi.Run(2, func(c *mpi.Comm) error {
			part := library.WindowPart{Allocated: true, Bytes: 8, Info: mpi.Info{"osc": component}}
			w, err := library.NewWindow[*mpi.Window[byte], *mpi.Request](c, part)
			if err == nil && c.Rank() == 0 {
				err = w.Public.Lock(0)
			}
			if err = cmp.Or(err, c.Barrier()); err != nil || c.Rank() == 0 {
				return cmp.Or(err, secondOf(c.Recv(mpi.Buffer{}, 1, 0)))
			}
			transport := w.Core.Peers.Receiver(&peer.Transport{Name: "test"})
			time.AfterFunc(20*time.Millisecond, func() { w.Core.Comm.Engine.Go(func() { transport.Fail(0, mpi.ErrArg) }) })
			return w.Public.Lock(0)
		})
		if err := refusedSaying(err, "Lock", "cannot reach rank 0"); err != nil {
			t.Errorf("%s: %v", component, err)
		}
	}
}
