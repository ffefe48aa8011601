package datatype_test

import (
	"fmt"

	"github.com/mica-mpi/mica/datatype"
)

// A column that is resized to one element steps to the next column, so a count of
// them reads a matrix transposed.
func ExampleResized() {
	matrix := []int32{
		1, 2, 3,
		4, 5, 6,
	}
	column := datatype.Resized(datatype.Vector(2, 1, 3, datatype.For[int32]()), 0, 4)
	transposed := make([]int32, len(matrix))
	datatype.Copy(datatype.Slice(transposed).Span(), datatype.View(matrix, 3, column).Span())
	fmt.Println(column)
	fmt.Println(transposed)
	// Output:
	// Resized(Vector(2, 1, 3, int32), 0, 4)
	// [1 4 2 5 3 6]
}
