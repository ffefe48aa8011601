package mpi_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

func bigSum(terms []float64) float64 {
	sum := new(big.Float).SetPrec(2200)
	for _, term := range terms {
		sum.Add(sum, big.NewFloat(term))
	}
	rounded, _ := sum.Float64()
	return rounded
}

// hardTerms returns terms with exponents in a random range, some of which cancel.
func hardTerms(random *rand.Rand, n int) (terms []float64) {
	spread := 1 << random.IntN(12)
	lowest := random.IntN(2047) - spread/2
	for range n {
		exponent := min(max(lowest+random.IntN(spread), 0), 2046)
		fraction := random.Uint64() >> 12 &^ (1<<random.IntN(53) - 1)
		terms = append(terms, math.Float64frombits(random.Uint64()&(1<<63)|uint64(exponent)<<52|fraction))
		if random.IntN(3) == 0 {
			terms = append(terms, -terms[random.IntN(len(terms))])
		}
	}
	return terms
}

func hasExactSum(c *mpi.Comm, s *mpi.ExactSum, want float64) error {
	got, err := mpi.AllreduceExact(c, s)
	if err == nil && math.Float64bits(got) != math.Float64bits(want) {
		err = fmt.Errorf("the sum is %x, want %x", got, want)
	}
	return err
}

func TestExactSumRoundsOnce(t *testing.T) {
	const huge, tiny = math.MaxFloat64, math.SmallestNonzeroFloat64
	inf, nan := math.Inf(1), math.NaN()
	runGoroutines(t, 1, func(c *mpi.Comm) error {
		check := func(want float64, terms ...float64) {
			var added, multiplied mpi.ExactSum
			added.Add(terms...)
			multiplied.AddDot(terms, slices.Repeat([]float64{1}, len(terms)))
			if err := cmp.Or(hasExactSum(c, &added, want), hasExactSum(c, &multiplied, want), hasExactSum(c, &added, want)); err != nil {
				t.Errorf("%d terms, %x...: %v", len(terms), terms[:min(len(terms), 6)], err)
			}
		}
		check(0)
		check(0, -1, 1, math.Copysign(0, -1))
		check(1, 1, 0x1p-53)
		check(1+0x1p-52, 1, 0x1p-53, tiny)
		check(1+0x1p-51, 1+0x1p-52, 0x1p-53)
		check(-tiny, huge, huge, -tiny, -huge, -huge)
		check(huge, huge, 0x1p970, -tiny)
		check(inf, huge, 0x1p970)
		check(-inf, slices.Repeat([]float64{-huge}, 20000)...)
		check(-inf, huge, huge, -inf)
		check(nan, inf, 1, -inf)
		check(nan, inf, -nan)
		// These fill a digit as fast as any terms can.
		for _, term := range []float64{0x1.fffffffffffffp0, -0x1.fffffffffffffp0} {
			check(term*8192, slices.Repeat([]float64{term}, 8192)...)
		}
		random := rand.New(rand.NewPCG(1, 2))
		for range effort(4000, 200) {
			terms := hardTerms(random, 1<<random.IntN(7))
			check(bigSum(terms), terms...)
		}
		return nil
	})
}

func TestAddDotRoundsEachProduct(t *testing.T) {
	runGoroutines(t, 1, func(c *mpi.Comm) error {
		var s mpi.ExactSum
		s.AddDot([]float64{1 + 0x1p-30, -1}, []float64{1 + 0x1p-30, 1})
		return hasExactSum(c, &s, 0x1p-29)
	})
}

func TestExactSumIsTheSameForAnySplit(t *testing.T) {
	body := func(c *mpi.Comm) error {
		for seed := range uint64(10) {
			random := rand.New(rand.NewPCG(seed, 0))
			terms := hardTerms(random, 3000)
			var s mpi.ExactSum
			for _, i := range random.Perm(len(terms)) {
				if random.IntN(c.Size()) == c.Rank() {
					s.Add(terms[i])
				}
			}
			if err := hasExactSum(c, &s, bigSum(terms)); err != nil {
				return err
			}
		}
		return nil
	}
	overEveryTransport(t, 3, body)
	t.Run("nodes", func(t *testing.T) { runGoroutines(t, 5, body, mpi.WithNodes(0, 1, 0, 2, 1)) })
}

func TestExactSumFaultsReachEveryRank(t *testing.T) {
	runGoroutines(t, 3, func(c *mpi.Comm) error {
		uneven, absent := new(mpi.ExactSum), new(mpi.ExactSum)
		if c.Rank() == 1 {
			uneven.AddDot(make([]float64, 2), make([]float64, 3))
			absent = nil
		}
		return errors.Join(hasClass(hasExactSum(c, uneven, 0), mpi.ErrCount), hasClass(hasExactSum(c, absent, 0), mpi.ErrArg),
			hasClass(hasExactSum(nil, uneven, 0), mpi.ErrComm))
	})
}

var dotSink float64

func plainDot(x, y []float64) (sum float64) {
	for i := range x {
		sum += x[i] * y[i]
	}
	return sum
}

func BenchmarkDot(b *testing.B) {
	const n = 1 << 14
	random := rand.New(rand.NewPCG(1, 2))
	for _, data := range []struct {
		name string
		next func() float64
	}{
		{"normal", random.NormFloat64},
		{"constant", func() float64 { return 1.5 }},
		{"wide", func() float64 { return math.Ldexp(random.NormFloat64(), random.IntN(800)-400) }},
		{"half_zero", func() float64 { return max(random.NormFloat64(), -0.5) + 0.5 }},
	} {
		x, y := make([]float64, n), make([]float64, n)
		for i := range x {
			x[i], y[i] = data.next(), data.next()
		}
		run := func(name string, dot func()) {
			b.Run(data.name+"/"+name, func(b *testing.B) {
				for b.Loop() {
					dot()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/n, "ns/element")
			})
		}
		var s mpi.ExactSum
		run("plain", func() { dotSink = plainDot(x, y) })
		run("AddDot", func() { s.AddDot(x, y) })
	}
}
