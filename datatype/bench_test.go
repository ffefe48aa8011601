package datatype_test

import (
	"fmt"
	"testing"

	"github.com/mica-mpi/mica/datatype"
)

func BenchmarkSlice(b *testing.B) {
	s := make([]padded, 8)
	for b.Loop() {
		datatype.Slice(s)
	}
}

func BenchmarkMixedSignature(b *testing.B) {
	buffer := datatype.Slice(make([]padded, 1000))
	for b.Loop() {
		signature(buffer)
	}
}

//go:noinline
func packColumnByHand(dst, matrix []float64, columns int) {
	for row := range dst {
		dst[row] = matrix[row*columns]
	}
}

func BenchmarkColumn(b *testing.B) {
	for _, n := range []int{100, 1000, 2048} {
		matrix, dst, packed := make([]float64, n*n), make([]float64, n), make([]byte, 8*n)
		for i := range matrix {
			matrix[i] = float64(i)
		}
		b.Run(fmt.Sprintf("%d/hand", n), func(b *testing.B) {
			for b.Loop() {
				packColumnByHand(dst, matrix, n)
			}
		})
		b.Run(fmt.Sprintf("%d/PackAt", n), func(b *testing.B) {
			view := datatype.View(matrix, 1, datatype.Vector(n, 1, n, datatype.For[float64]()))
			for b.Loop() {
				view.PackAt(packed, 0)
			}
		})
	}
}
