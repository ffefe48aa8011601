package kernel

import "github.com/mica-mpi/mica/internal/typesig"

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

func integerLoops[T integer]() [opCount]portableLoop {
	return [opCount]portableLoop{
		typesig.Sum: sum[T], typesig.Prod: prod[T], typesig.Min: minimum[T], typesig.Max: maximum[T],
		typesig.Land: land[T], typesig.Lor: lor[T], typesig.Lxor: lxor[T],
		typesig.Band: band[T], typesig.Bor: bor[T], typesig.Bxor: bxor[T],
	}
}

func sum[T integer](dst, left, right []byte) {
	d, l, r := operands[T](dst, left, right)
	for i := range d {
		d[i] = l[i] + r[i]
	}
}

func prod[T integer](dst, left, right []byte) {
	d, l, r := operands[T](dst, left, right)
	for i := range d {
		d[i] = l[i] * r[i]
	}
}

func minimum[T integer](dst, left, right []byte) {
	d, l, r := operands[T](dst, left, right)
	for i := range d {
		d[i] = min(l[i], r[i])
	}
}

func maximum[T integer](dst, left, right []byte) {
	d, l, r := operands[T](dst, left, right)
	for i := range d {
		d[i] = max(l[i], r[i])
	}
}

func land[T integer](dst, left, right []byte) {
	d, l, r := operands[T](dst, left, right)
	for i := range d {
		d[i] = truth(l[i]) & truth(r[i])
	}
}

func lor[T integer](dst, left, right []byte) {
	d, l, r := operands[T](dst, left, right)
	for i := range d {
		d[i] = truth(l[i] | r[i])
	}
}

func lxor[T integer](dst, left, right []byte) {
	d, l, r := operands[T](dst, left, right)
	for i := range d {
		d[i] = truth(l[i]) ^ truth(r[i])
	}
}

func band[T integer](dst, left, right []byte) {
	d, l, r := operands[T](dst, left, right)
	for i := range d {
		d[i] = l[i] & r[i]
	}
}

func bor[T integer](dst, left, right []byte) {
	d, l, r := operands[T](dst, left, right)
	for i := range d {
		d[i] = l[i] | r[i]
	}
}

func bxor[T integer](dst, left, right []byte) {
	d, l, r := operands[T](dst, left, right)
	for i := range d {
		d[i] = l[i] ^ r[i]
	}
}

func truth[T integer](x T) T {
	if x != 0 {
		return 1
	}
	return 0
}
