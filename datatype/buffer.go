package datatype

import (
	"unsafe"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/typesig"
)

// A Buffer is a count of elements of a [Type], laid over a Go slice. It refers to
// the slice's memory and keeps it alive. Buffers are small values, cheap to make
// and to copy. The zero Buffer is valid and empty.
//
// Bad arguments give a Buffer whose Err method says what was wrong. Such a Buffer
// is empty, and touches no memory.
type Buffer struct {
	// Invariants: [origin, origin+room) lies in one slice that holds no
	// pointers; so does every byte of count elements of t laid from origin on;
	// count × t.size fits in an int; count is 0 if t is nil or invalid.
	origin unsafe.Pointer
	room   int
	count  int
	t      *Type
}

var inPlaceType = &Type{name: "InPlace"}

// InPlace stands for a collective's send buffer when the data already lies in the
// receive buffer. Apart from [Buffer.IsInPlace], it behaves as an empty Buffer.
var InPlace = Buffer{t: inPlaceType}

// Slice returns the Buffer of all of s. T must hold no pointers.
func Slice[T any](s []T) Buffer {
	return whole(unsafe.Pointer(unsafe.SliceData(s)), len(s), (*T)(nil))
}

// Bytes is [Slice] for bytes, without even a lookup of the type.
func Bytes(b []byte) Buffer {
	return Buffer{unsafe.Pointer(unsafe.SliceData(b)), len(b), len(b), byteType}
}

// Ptr returns the Buffer of the one value *p. T must hold no pointers, and p must
// not be nil.
func Ptr[T any](p *T) Buffer { return whole(unsafe.Pointer(p), 1, (*T)(nil)) }

// whole returns the Buffer of count Go values of the type that nilPointer names.
func whole(origin unsafe.Pointer, count int, nilPointer any) Buffer {
	t := quickly(nilPointer)
	if t == nil {
		t = lookUp(nilPointer)
	}
	switch {
	case t.err != nil:
		return Buffer{t: t}
	case origin == nil && count > 0:
		return failed(errs.ErrBuffer, "the pointer to %v is nil", t)
	}
	return Buffer{origin, count * t.size, count, t}
}

// View returns the Buffer of count elements of t, the first with its origin at
// s[0]. Every byte that they touch must lie within len(s); the last extent may
// reach past it. T must hold no pointers.
//
// If t has a kind of element that T lacks, such as float64 over a []int32, the bytes
// are used as they are, and the first call that takes such a Buffer logs a warning.
// Bytes, in T or in t, match anything.
func View[T any](s []T, count int, t *Type) Buffer { return Slice(s).view(count, t.orInvalid()) }

func (b Buffer) view(count int, t *Type) Buffer {
	switch {
	case b.t.err != nil:
		return b
	case t.err != nil:
		return Buffer{t: t}
	}
	if content := t.content(); content.Kind != b.t.content().Kind || content.Kind == typesig.Mixed || content.Mismatch != nil {
		t = t.over(b.t)
	}
	return Buffer{b.origin, b.room, 0, t}.Sub(0, count)
}

// over returns t, with a Mismatch if and only if it has a kind that the Go type of a
// slice lacks. The mismatch is in the type since a Buffer has no room for it.
func (t *Type) over(goType *Type) *Type {
	missing := t.content().MissingFrom(goType.content())
	if missing == typesig.None && t.content().Mismatch == nil {
		return t
	}
	copied := *t
	if copied.content().Mismatch = nil; missing != typesig.None {
		copied.content().Mismatch = new("a View takes " + missing.String() + " from a slice of " + goType.name +
			", whose bytes are not converted; build its datatype from For[" + goType.name + "]")
	}
	return &copied
}

func failed(class error, format string, args ...any) Buffer {
	return Buffer{t: invalid(class, format, args...)}
}

// IsInPlace reports whether b is [InPlace].
func (b Buffer) IsInPlace() bool { return b.t == inPlaceType }

// Err returns nil for a usable Buffer. Otherwise the error matches
// [errs.ErrType], [errs.ErrBuffer] or [errs.ErrCount].
func (b Buffer) Err() error {
	if b.t == nil {
		return nil
	}
	return b.t.err
}

// Count returns the number of elements, which is 0 for a Buffer in error.
func (b Buffer) Count() int { return b.count }

// Len returns the number of packed bytes.
func (b Buffer) Len() int {
	if b.count == 0 {
		return 0
	}
	return b.count * b.t.size
}

// Type returns the type of the elements, which is never nil.
func (b Buffer) Type() *Type {
	if b.t == nil {
		return nothing
	}
	return b.t
}

// Contiguous returns b's own memory, if that is laid out just as the packed form
// is. An empty Buffer is contiguous.
func (b Buffer) Contiguous() ([]byte, bool) {
	if b.count == 0 || b.t.size == 0 {
		return nil, true
	}
	if b.count > b.t.contiguousCount {
		return nil, false
	}
	return unsafe.Slice((*byte)(unsafe.Add(b.origin, b.t.first)), b.count*b.t.size), true
}

// PackAt fills dst with b's packed bytes from offset on, which may lie within an
// element. It stops at the end of b, and does nothing for an offset outside b.
func (b Buffer) PackAt(dst []byte, offset int) { b.move(packing, dst, offset) }

// UnpackAt stores src as b's packed bytes from offset on, and leaves the gaps in
// b alone. It stops at the end of b, and does nothing for an offset outside b.
func (b Buffer) UnpackAt(src []byte, offset int) { b.move(unpacking, src, offset) }

func (b Buffer) move(d direction, packed []byte, offset int) {
	total := b.Len()
	if offset < 0 || offset >= total || len(packed) == 0 {
		return
	}
	packed = packed[:min(len(packed), total-offset)]
	memory := unsafe.Add(b.origin, b.t.first)
	switch {
	case b.count <= b.t.contiguousCount:
		d.moveRun(unsafe.Add(memory, offset), packed)
	case b.count == 1:
		d.move(b.t.layout, memory, packed, offset)
	default:
		d.moveLoop(b.t.layout, b.t.extent(), memory, packed, offset)
	}
}

// Sub returns count elements that start first extents into b. They are checked
// against the slice under b, from b's origin on, and not against b.Count(). An
// empty block may start anywhere up to the end. If the extent is negative, so may
// first be. A bad block gives a Buffer in error, and a Buffer in error gives itself.
func (b Buffer) Sub(first, count int) Buffer {
	t := b.Type()
	switch {
	case t.err != nil:
		return b
	case count < 0:
		return failed(errs.ErrCount, "count %d is negative", count)
	case t.extent() < 0 && t.size > 0:
		return b.subBackward(first, count)
	case first < 0 && t.extent() >= 0:
		return failed(errs.ErrBuffer, "displacement %d is negative", first)
	case t == nothing || t == inPlaceType:
		if first > 0 || count > 0 {
			return failed(errs.ErrBuffer, "%d elements at displacement %d lie outside an empty buffer", count, first)
		}
		return Buffer{}
	case t.size == 0:
		return Buffer{count: count, t: t}
	}
	skip, ok := product(first, t.extent())
	if count == 0 && ok {
		if skip < b.room {
			return Buffer{unsafe.Add(b.origin, skip), b.room - skip, 0, t}
		}
		// No pointer is formed to the end. Past it, the block must follow an
		// element whose extent overhangs the slice.
		if skip == b.room || t.fits(first, b.room) {
			return Buffer{t: t}
		}
	}
	if count == 0 || !ok || !t.fits(count, b.room-skip) {
		return b.outside(first, count)
	}
	if _, ok := product(count, t.size); !ok {
		return t.tooLong(count)
	}
	return Buffer{unsafe.Add(b.origin, skip), b.room - skip, count, t}
}

// subBackward is Sub for a type with data and a negative extent. The block's origin
// may lie before the slice, where no pointer may go. So the block keeps b's origin,
// and gets a type whose data is moved instead.
func (b Buffer) subBackward(first, count int) Buffer {
	var sums builder // for its overflow checks
	t, shift := b.t, sums.mul(first, b.t.extent())
	data := sums.sweep(t.data, interval{shift, shift})
	low := sums.add(data.low, sums.mul(max(count-1, 0), t.extent()))
	if sums.err != nil || count > 0 && (low < 0 || data.high > b.room) {
		return failed(errs.ErrBuffer, "%d elements of %v at displacement %d lie outside a slice of %d bytes; "+
			"the one at 0 takes bytes [%d, %d), and the extent is %d", count, t, first, b.room, t.data.low, t.data.high, t.extent())
	}
	if _, ok := product(count, t.size); !ok {
		return t.tooLong(count)
	}
	if shift != 0 {
		moved := *t
		moved.first, moved.data = t.first+shift, data
		t = &moved
	}
	return Buffer{b.origin, b.room, count, t}
}

func (t *Type) tooLong(count int) Buffer {
	return failed(errs.ErrCount, "%d elements of %v pack into more bytes than an int holds", count, t)
}

// fits reports whether count > 0 elements of t, which has data and no negative
// extent, lie in [0, room).
func (t *Type) fits(count, room int) bool {
	last, ok := product(count-1, t.extent())
	return ok && t.data.low >= 0 && t.data.high <= room && last <= room-t.data.high
}

func (b Buffer) outside(first, count int) Buffer {
	if b.t.data.low < 0 {
		return failed(errs.ErrBuffer, "%v has data %d bytes before its origin, outside the slice", b.t, uint(-b.t.data.low))
	}
	if !b.t.fits(1, b.room) {
		return failed(errs.ErrBuffer, "%d elements of %v at displacement %d lie outside a slice of %d bytes; one takes %d",
			count, b.t, first, b.room, b.t.data.high)
	}
	return failed(errs.ErrBuffer, "%d elements of %v at displacement %d lie outside a slice of %d bytes, which has room for %d",
		count, b.t, first, b.room, (b.room-b.t.data.high)/b.t.extent()+1)
}

// Same reports whether b and other are not empty, and lay the same count of the
// same layout over the same memory. Their types may have been built apart.
func (b Buffer) Same(other Buffer) bool {
	return b.origin == other.origin && b.count == other.count && b.Len() > 0 && b.t.sameAs(other.t)
}

// sameAs compares t, which has data, with another type.
func (t *Type) sameAs(other *Type) bool {
	return t == other || t.size == other.size && t.first == other.first && t.extent() == other.extent() &&
		t.layout.shape == other.layout.shape && t.content().Sequence.Equal(other.content().Sequence)
}
