package osc_test

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/osc"
	"github.com/mica-mpi/mica/internal/rma"
	"github.com/mica-mpi/mica/mpi"
)

// spy declines, and keeps the window that it was asked about.
type spy struct{ window *osc.Window }

func (s *spy) Query(w *osc.Window) (*osc.Offer, error) {
	s.window = w
	return &osc.Offer{Declined: "it only looks"}, nil
}

// liesWithin is free of overflow.
func liesWithin(r datatype.Run, bytes int) bool {
	last := big.NewInt(int64(r.Count - 1))
	last.Mul(last, big.NewInt(int64(r.Stride))).Add(last, big.NewInt(int64(r.Offset)))
	fits := func(offset int) bool { return offset >= 0 && offset <= bytes-r.Bytes }
	return r.Bytes > 0 && r.Count > 0 && fits(r.Offset) && last.IsInt64() && fits(int(last.Int64()))
}

func TestServeWritesOnlyWhatLiesInThePart(t *testing.T) {
	const guard, partBytes = 16, 32
	numbers := []int{math.MinInt, -1 << 32, -9, -8, -1, 0, 1, 1, 2, 2, 3, 8, 8, 8, 16, 24, 31, 32, 33, 1 << 32, 1 << 62, math.MaxInt}
	random, s := rand.New(rand.NewPCG(1, 2)), new(spy)
	pick := func() int { return numbers[random.IntN(len(numbers))] }
	err := mpi.Run(1, func(c *mpi.Comm) error {
		memory, served := make([]byte, guard+partBytes+guard), 0
		w, err := mpi.NewWindow(c, memory[guard:][:partBytes])
		if err != nil {
			return err
		}
		sound := osc.Operation{Run: datatype.Run{Bytes: 1, Count: 1}, Operator: osc.Replace}
		for range 50_000 {
			o := osc.Operation{
				Run:      datatype.Run{Offset: pick(), Bytes: pick(), Stride: pick(), Count: pick()},
				Operator: osc.Operator(random.IntN([]int{3, 300}[random.IntN(2)])), Fetch: random.IntN(2) == 0,
			}
			touched := o.Run
			if random.IntN(8) == 0 {
				o.Operator, o.Run.Bytes = o.Operator|osc.Operator(rma.Padded), []int{6, 6, 6, o.Run.Bytes}[random.IntN(4)]
				touched.Bytes = 8
			}
			if o.Run.Stride == 0 && o.Run.Count > 33 {
				o.Fetch = true // which is then too much
			}
			clear(memory)
			_, err := s.window.Serve([]osc.Operation{sound, o}, slices.Repeat([]byte{1}, 1+min(max(o.DataBytes(), 0), 4096)), nil)
			written := memory
			if err == nil {
				served, written = served+1, slices.Concat(memory[:guard], memory[guard+partBytes:])
			}
			if slices.Max(written) > 0 || err == nil && !liesWithin(touched, partBytes) || err != nil && !errors.Is(err, mpi.ErrRange) {
				t.Errorf("%+v gives %v and leaves %v", o, err, memory)
				break
			}
		}
		if served < 500 {
			t.Errorf("only %d operations were served", served)
		}
		return w.Free()
	}, mpi.WithComponents(osc.New("spy", func() osc.Component { return s })))
	if err != nil {
		t.Fatal(err)
	}
}
