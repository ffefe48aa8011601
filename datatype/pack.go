package datatype

import "github.com/mica-mpi/mica/errs"

// Pack writes the packed form of src to the start of dst, and returns its length,
// src.Len(). If dst is shorter, it writes nothing and reports [errs.ErrTruncate].
func Pack(dst []byte, src Buffer) (n int, err error) { return src.moveAll(packing, dst) }

// Unpack fills dst from the packed form at the start of src, and returns the bytes
// used, dst.Len(). If src is shorter, it writes nothing and reports
// [errs.ErrTruncate].
func Unpack(dst Buffer, src []byte) (n int, err error) { return dst.moveAll(unpacking, src) }

func (b Buffer) moveAll(d direction, packed []byte) (int, error) {
	if err := b.Err(); err != nil {
		return 0, err
	}
	if len(packed) < b.Len() {
		return 0, errs.New(errs.ErrTruncate, "%d elements of %v pack into %d bytes, but the byte slice has %d",
			b.count, b.t, b.Len(), len(packed))
	}
	b.move(d, packed, 0)
	return b.Len(), nil
}
