package main

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mica-mpi/mica/mpi"
)

// errUnsolved comes on every rank at once, since all see the same dot products.
var errUnsolved = errors.New("no solution was found")

type solution struct {
	x              []float64 // this rank's rows
	iterations     uint
	residual, norm float64
}

// dot has the same bits however the vectors are split.
func dot(c *mpi.Comm, x, y []float64) (float64, error) {
	var sum mpi.ExactSum
	sum.AddDot(x, y)
	return mpi.AllreduceExact(c, &sum)
}

// solve is the method of Hestenes and Stiefel (1952), from x = 0.
func solve(c *mpi.Comm, a *matrix, b []float64, tolerance float64, maxIterations uint) (s solution, err error) {
	s.x = make([]float64, len(b))
	r, p, ap := slices.Clone(b), slices.Clone(b), make([]float64, len(b))
	bb, err := dot(c, b, b)
	if err != nil || bb == 0 {
		return s, err
	}
	s.residual = 1
	for rr := bb; !(s.residual <= tolerance); s.iterations++ {
		if s.iterations == maxIterations {
			return s, fmt.Errorf("%w in %d iterations; the relative residual is %.3g", errUnsolved, s.iterations, s.residual)
		}
		if err := a.multiply(ap, p); err != nil {
			return s, err
		}
		pap, err := dot(c, p, ap)
		if err != nil {
			return s, err
		}
		if !(pap > 0) {
			return s, fmt.Errorf("%w: the matrix is not positive definite, or its values overflow", errUnsolved)
		}
		for i := range p {
			s.x[i] += rr / pap * p[i]
			r[i] -= rr / pap * ap[i]
		}
		next, err := dot(c, r, r)
		if err != nil {
			return s, err
		}
		for i := range p {
			p[i] = r[i] + next/rr*p[i]
		}
		rr, s.residual = next, math.Sqrt(next/bb)
	}
	xx, err := dot(c, s.x, s.x)
	s.norm = math.Sqrt(xx)
	return s, err
}
