// Package kernel holds the loops behind the predefined reduction operators. Each
// has a portable form, which specifies it. On amd64 most have generated AVX2 and
// AVX-512 twins, which give the same bits for every input.
package kernel

//go:generate go run -C gen . -pkg kernel -out ../vector_amd64.s -stubs ../vector_amd64.go -table ../table_amd64.go

import "github.com/mica-mpi/mica/internal/typesig"

const opCount = typesig.UserDefined

// A Kernel is one operator on one kind of element.
type Kernel struct {
	elementBytes int
	portable     portableLoop
	vector       vectorLoop // nil if there is none
	vectorBytes  int        // a power of two
}

// A portableLoop sets dst to left op right. All three are equally long.
type portableLoop func(dst, left, right []byte)

// A vectorLoop does the same for a whole number of vectors.
type vectorLoop func(dst, left, right *byte, bytes int)

// An instructionSet is a family of vector loops that this CPU can run.
type instructionSet struct {
	name        string
	vectorBytes int
	loops       *vectorLoops
}

type vectorLoops [opCount][typesig.Mixed]vectorLoop

type table [opCount][typesig.Mixed + 1]*Kernel

var chosen = newTable(preferred())

// preferred returns the widest instruction set, or none under the race detector,
// which does not see what assembly touches.
func preferred() instructionSet {
	if sets := available(); len(sets) > 0 && !raceDetector {
		return sets[0]
	}
	return instructionSet{}
}

func newTable(set instructionSet) *table {
	var t table
	for op := range opCount {
		for kind := range typesig.Mixed {
			k := portable(op, kind)
			if k.portable == nil {
				continue
			}
			if set.loops != nil {
				k.vector, k.vectorBytes = set.loops[op][kind], set.vectorBytes
			}
			t[op][kind] = &k
		}
	}
	return &t
}

// For returns the fastest kernel for op on kind, or nil if the pair has no
// meaning. For MinLoc and MaxLoc, kind is that of the values.
func For(op typesig.Operator, kind typesig.Kind) *Kernel { return chosen[op][kind] }

// ElementBytes returns the size of one operand.
func (k *Kernel) ElementBytes() int { return k.elementBytes }

// pieceBytes bounds one call of assembly, which the scheduler cannot preempt, to
// some tens of microseconds.
const pieceBytes = 256 << 10

// Apply sets dst to left op right. The three hold the same whole number of
// elements, at any alignment. dst may be exactly left or right, and otherwise
// overlaps neither.
func (k *Kernel) Apply(dst, left, right []byte) {
	for k.vector != nil && len(dst) >= k.vectorBytes {
		n := k.applyPiece(dst, left, right)
		if n == len(dst) {
			return
		}
		dst, left, right = dst[n:], left[n:], right[n:]
	}
	k.portable(dst, left, right)
}

// applyPiece stays out of line because its prologue is where a pending preemption
// takes effect: neither assembly nor its wrapper looks for one.
//
//go:noinline
func (k *Kernel) applyPiece(dst, left, right []byte) int {
	n := min(len(dst), pieceBytes) &^ (k.vectorBytes - 1)
	k.vector(&dst[0], &left[:n][0], &right[:n][0], n)
	return n
}
