package mpi

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
)

func TestAppendBlocks(t *testing.T) {
	s := []int32{0, 1, 2, 3, 4, 5, 6, 7, 8}
	b, column := datatype.Slice(s[:8]), datatype.Resized(datatype.Vector(3, 1, 3, datatype.For[int32]()), 0, 4)
	for _, tc := range []struct {
		blocks datatype.Blocks
		want   string
	}{
		{b.Blocks([]int{2, 0, 3}, []int{5, 8, 1}), "[5 6][][1 2 3]"},
		{b.Blocks([]int{2, 6, 0}, nil), "[0 1][2 3 4 5 6 7][]"},
		{datatype.View(s, 1, column).Blocks([]int{1, 0, 2}, nil), "[0 3 6][][1 4 7 2 5 8]"},
		{datatype.Buffer{}.Blocks([]int{0, 0, 0}, nil), "[][][]"},
	} {
		parts, err := appendBlocks(nil, &tc.blocks, 3)
		got := ""
		for _, block := range parts {
			values := make([]int32, block.Len()/4)
			datatype.Copy(datatype.Slice(values).Span(), block.Span())
			got += fmt.Sprint(values)
		}
		if err != nil || got != tc.want {
			t.Errorf("got %s, %v; want %s", got, err, tc.want)
		}
	}
	for _, tc := range []struct {
		blocks datatype.Blocks
		class  error
		text   string
	}{
		{datatype.Blocks{}, errs.ErrArg, "0 counts for 2 peers"},
		{datatype.InPlace.Blocks(nil, nil), errs.ErrArg, "InPlace"},
		{b.Blocks([]int{1, -1}, nil), errs.ErrCount, "block 1: count -1"},
		{b.Blocks([]int{1, 1}, []int{}), errs.ErrBuffer, "0 displacements"},
		{b.Blocks([]int{1, 8}, nil), errs.ErrBuffer, "block 1"},
		{b.Blocks([]int{1, 1}, []int{-1, 0}), errs.ErrBuffer, "block 0"},
		{datatype.Slice([]any{}).Blocks([]int{0, 0}, nil), errs.ErrType, "pointers"},
	} {
		parts, err := appendBlocks(make([]datatype.Buffer, 1), &tc.blocks, 2)
		if !errors.Is(err, tc.class) || !strings.Contains(err.Error(), tc.text) || len(parts) != 1 {
			t.Errorf("got %d blocks and %v; want the first alone, and %v that says %q", len(parts), err, tc.class, tc.text)
		}
	}
}
