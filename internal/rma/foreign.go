package rma

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/reduce"
)

// The reductions on types that Go lacks, such as C's long double, follow all the others.
const (
	firstForeign = firstReduction + Operator(len(reductions)*kinds)
	maxForeign   = 64
)

// DefineForeign returns the Operator of the nth such reduction: op, from reduce.NewOp, on element.
// Every process of a job must define the same ones, before its first window.
func DefineForeign(n int, op *reduce.Op, element *datatype.Type) Operator {
	kernel, _ := op.Bind(element) // op was made for it
	bound[firstForeign:][n] = Reduction{kernel, element}
	return firstForeign + Operator(n)
}

// Padded marks an operator on C's MPI_SHORT_INT, the one element with padding inside. Each block of its
// run is one element, packed into PaddedBytes, and stands for that and the padding in the target's memory.
const Padded Operator = 1 << 15

// The layout of a Padded element.
const (
	PaddedBytes              = 6
	valueBytes, paddingBytes = 2, 2
)

func (o Operator) paddedElementBytes() int {
	if plain := o &^ Padded; plain == NoOp || plain == Replace || plain.ElementBytes() == PaddedBytes {
		return PaddedBytes
	}
	return 0
}

// Footprint returns the memory that o touches in r, or an empty run if o cannot take r's blocks.
func (o Operator) Footprint(r datatype.Run) datatype.Run {
	switch {
	case o&Padded == 0:
	case r.Bytes == PaddedBytes:
		r.Bytes += paddingBytes
	default:
		r.Bytes = 0
	}
	return r
}

// applyPadded packs each element into stage, and leaves the padding alone.
func applyPadded(memory []byte, r datatype.Run, o Operator, data, result, stage []byte) {
	for i := range r.Count {
		value := memory[r.Offset+i*r.Stride:]
		value, index := value[:valueBytes], value[valueBytes+paddingBytes:PaddedBytes+paddingBytes]
		packed := append(append(stage[:0], value...), index...)
		if result = result[copy(result, packed):]; o == NoOp {
			continue
		}
		apply(packed, datatype.Run{Bytes: PaddedBytes, Count: 1}, o, data[i*PaddedBytes:], nil)
		copy(index, packed[copy(value, packed):])
	}
}
