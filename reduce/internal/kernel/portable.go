package kernel

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/internal/typesig"
)

// portable returns the kernel in plain Go, with no loop if op means nothing on kind.
func portable(op typesig.Operator, kind typesig.Kind) Kernel {
	var loop portableLoop
	switch kind {
	case typesig.Uint8:
		return ordered[uint8](op, integerLoops[uint8]())
	case typesig.Uint16:
		return ordered[uint16](op, integerLoops[uint16]())
	case typesig.Uint32:
		return ordered[uint32](op, integerLoops[uint32]())
	case typesig.Uint64:
		return ordered[uint64](op, integerLoops[uint64]())
	case typesig.Int8:
		return ordered[int8](op, integerLoops[int8]())
	case typesig.Int16:
		return ordered[int16](op, integerLoops[int16]())
	case typesig.Int32:
		return ordered[int32](op, integerLoops[int32]())
	case typesig.Int64:
		return ordered[int64](op, integerLoops[int64]())
	case typesig.Float32:
		return ordered[float32](op, floatLoops[float32]())
	case typesig.Float64:
		return ordered[float64](op, floatLoops[float64]())
	case typesig.Float16:
		return halfKernel[datatype.Float16](op, float16Sum, float16Prod, float16Infinity)
	case typesig.BFloat16:
		return halfKernel[datatype.BFloat16](op, bfloat16Sum, bfloat16Prod, bfloat16Infinity)
	case typesig.Complex64:
		loop = [opCount]portableLoop{typesig.Sum: floatSum[float32], typesig.Prod: complexProd[float32]}[op]
	case typesig.Complex128:
		loop = [opCount]portableLoop{typesig.Sum: floatSum[float64], typesig.Prod: complexProd[float64]}[op]
	case typesig.Bool:
		loop = [opCount]portableLoop{typesig.Land: land[uint8], typesig.Lor: lor[uint8], typesig.Lxor: lxor[uint8]}[op]
	}
	return Kernel{elementBytes: kind.Bytes(), portable: loop}
}

func ordered[T integer | float](op typesig.Operator, loops [opCount]portableLoop) Kernel {
	switch op {
	case typesig.MinLoc:
		return Kernel{elementBytes: sizeOf[loc[T]](), portable: minLoc[T]}
	case typesig.MaxLoc:
		return Kernel{elementBytes: sizeOf[loc[T]](), portable: maxLoc[T]}
	}
	return Kernel{elementBytes: sizeOf[T](), portable: loops[op]}
}
