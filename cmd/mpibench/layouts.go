package main

import "github.com/mica-mpi/mica/datatype"

// A layout spreads count elements over an array of layoutSpan(count).
type layout struct {
	describe func(count int) *datatype.Type
	position func(count, k int) int // of the kth element, worked out without the type
}

const (
	widestStride = 4
	widestRow    = 16
)

func layoutSpan(count int) int { return widestStride*count + 2*widestRow }

var float64Type = datatype.For[float64]()

var everyFourth = &layout{
	describe: func(count int) *datatype.Type { return datatype.Vector(count, 1, widestStride, float64Type) },
	position: func(_, k int) int { return widestStride * k },
}

// unevenBlocks takes elements 0, 2, 3 and 4 of every 8.
var unevenBlocks = &layout{
	describe: func(count int) *datatype.Type {
		var lengths, displs []int
		for k := 0; k < count; k += 4 {
			lengths, displs = append(lengths, 1, min(3, count-k-1)), append(displs, 2*k, 2*k+2)
		}
		return datatype.Indexed(lengths, displs, float64Type)
	},
	position: func(_, k int) int { return k/4*8 + [...]int{0, 2, 3, 4}[k%4] },
}

// innerColumns takes all but the first and last columns, and the last row, of a matrix.
var innerColumns = &layout{
	describe: func(count int) *datatype.Type {
		width := rowWidth(count)
		return datatype.Subarray([]int{count/width + 1, width + 2}, []int{count / width, width}, []int{0, 1}, float64Type)
	},
	position: func(count, k int) int {
		width := rowWidth(count)
		return k/width*(width+2) + 1 + k%width
	},
}

func rowWidth(count int) int {
	width := widestRow
	for count%width != 0 {
		width--
	}
	return width
}
