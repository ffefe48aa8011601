package mpi

import (
	"bytes"
	"encoding/gob"
	"reflect"

	"github.com/mica-mpi/mica/errs"
)

// SendObject sends v, which may hold strings, maps and pointers, through
// [encoding/gob]. A value that gob cannot encode is [ErrType], and is not sent.
func SendObject[T any](c *Comm, v T, dest, tag int) error {
	encoded, err := encodeObject(v)
	if err == nil {
		err = c.Send(Slice(encoded), dest, tag)
	}
	return c.wrapAs("SendObject", err)
}

// RecvObject receives what [SendObject] sent. A message that does not decode as a
// T is consumed, and gives [ErrType]. The status counts encoded bytes.
func RecvObject[T any](c *Comm, source, tag int) (T, Status, error) {
	encoded, status, err := recvSlice[byte](c, source, tag)
	v, err := decodeObject[T](encoded, err)
	return v, status, c.wrapAs("RecvObject", err)
}

// BcastObject returns a copy of the root's v, made through [encoding/gob], on every
// rank. The other ranks' v is ignored. In this and the other collectives of
// objects, a value that one rank cannot encode gives every rank [ErrType].
func BcastObject[T any](c *Comm, v T, root int) (T, error) {
	var encoded []byte
	var refusal error
	if part, _ := partIn[byte](c, root); part.isRoot() {
		encoded, refusal = encodeObject(v)
	}
	got, err := decodeObject[T](bcastSlice(c, encoded, root, refusal))
	return got, c.wrapAs("BcastObject", err)
}

// AllgatherObjects returns a copy of every rank's v, by rank. On an
// intercommunicator they are those of the other group.
func AllgatherObjects[T any](c *Comm, v T) ([]T, error) {
	encoded, refusal := encodeObject(v)
	all, err := decodeObjects[T](allgatherSlices(c, encoded, refusal))
	return all, c.wrapAs("AllgatherObjects", err)
}

// GatherObjects is an [AllgatherObjects] that returns nil except on the root.
func GatherObjects[T any](c *Comm, v T, root int) ([]T, error) {
	var encoded []byte
	var refusal error
	if part, _ := partIn[byte](c, root); part.hasBlock() {
		encoded, refusal = encodeObject(v)
	}
	all, err := decodeObjects[T](gatherSlices(c, encoded, root, refusal))
	return all, c.wrapAs("GatherObjects", err)
}

// ScatterObjects returns a copy of the root's values[i] on rank i. The other ranks'
// values are ignored. If the root has not one for each rank, all get [ErrArg].
func ScatterObjects[T any](c *Comm, values []T, root int) (T, error) {
	var parts [][]byte
	var refusal error
	if part, _ := partIn[byte](c, root); part.isRoot() {
		parts = make([][]byte, len(values))
		for i := 0; i < len(values) && refusal == nil; i++ {
			parts[i], refusal = encodeObject(values[i])
		}
	}
	got, err := decodeObject[T](scatterSlices(c, parts, root, refusal))
	return got, c.wrapAs("ScatterObjects", err)
}

// throughGob runs f, which panics for a nil pointer or in a user's own method.
func throughGob[T any](verb string, f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = errs.New(errs.ErrType, "cannot %s %v: %v", verb, reflect.TypeFor[T](), cause)
		}
	}()
	if err := f(); err != nil {
		return errs.New(errs.ErrType, "cannot %s %v: %w", verb, reflect.TypeFor[T](), err)
	}
	return nil
}

func encodeObject[T any](v T) ([]byte, error) {
	var encoded bytes.Buffer
	// Through a pointer, an interface is sent as one, with its dynamic type.
	err := throughGob[T]("encode", func() error { return gob.NewEncoder(&encoded).Encode(&v) })
	return encoded.Bytes(), err
}

// decodeObject decodes the result of a helper: nil, if nothing was for this rank.
func decodeObject[T any](encoded []byte, err error) (T, error) {
	var v, zero T
	if err != nil || encoded == nil {
		return zero, err
	}
	if err := throughGob[T]("decode", func() error { return gob.NewDecoder(bytes.NewReader(encoded)).Decode(&v) }); err != nil {
		return zero, err
	}
	return v, nil
}

func decodeObjects[T any](parts [][]byte, err error) ([]T, error) {
	if parts == nil {
		return nil, err
	}
	values := make([]T, len(parts))
	for i, part := range parts {
		if values[i], err = decodeObject[T](part, nil); err != nil {
			return nil, err
		}
	}
	return values, nil
}
