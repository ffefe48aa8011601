package mpi

import (
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/object"
)

// SendObject sends v, which may hold strings, maps and pointers, through
// [encoding/gob]: only exported fields travel, and a type held in an interface
// needs [encoding/gob.Register]. Unlike in gob, a pointer arrives nil if and only if
// it was sent nil. A value that gob cannot encode, or that contains itself, is
// [ErrType] and is not sent.
func SendObject[T any](c *Comm, v T, dest, tag int) error {
	encoded, err := object.Encode(v)
	if err == nil {
		c.count(calls.Send)
		err = c.send(calls.SendObject, match.Send, Slice(encoded), dest, tag)
	}
	return c.wrapAs(calls.SendObject, err)
}

// RecvObject receives what [SendObject] sent. A message that does not decode as a
// T is consumed, and gives [ErrType]. The status counts encoded bytes.
func RecvObject[T any](c *Comm, source, tag int) (T, Status, error) {
	encoded, status, err := recvSlice[byte](c, calls.RecvObject, source, tag)
	v, err := decodeObject[T](encoded, err)
	return v, status, c.wrapAs(calls.RecvObject, err)
}

// BcastObject returns a copy of the root's v, made through [encoding/gob], on every
// rank. The other ranks' v is ignored. In this and the other collectives of
// objects, a value that one rank cannot encode gives every rank [ErrType].
func BcastObject[T any](c *Comm, v T, root int) (T, error) {
	var encoded []byte
	var refusal error
	if role, _ := roleIn[byte](c, root); role.isRoot() {
		encoded, refusal = object.Encode(v)
	}
	got, err := decodeObject[T](bcastSlice(c, calls.BcastObject, encoded, root, refusal))
	return got, c.wrapAs(calls.BcastObject, err)
}

// AllgatherObjects returns a copy of every rank's v, by rank. On an
// intercommunicator they are those of the other group.
func AllgatherObjects[T any](c *Comm, v T) ([]T, error) {
	encoded, refusal := object.Encode(v)
	all, err := decodeObjects[T](allgatherSlices(c, calls.AllgatherObjects, encoded, refusal))
	return all, c.wrapAs(calls.AllgatherObjects, err)
}

// GatherObjects is an [AllgatherObjects] that returns nil except on the root.
func GatherObjects[T any](c *Comm, v T, root int) ([]T, error) {
	var encoded []byte
	var refusal error
	if role, _ := roleIn[byte](c, root); role.hasBlock() {
		encoded, refusal = object.Encode(v)
	}
	all, err := decodeObjects[T](gatherSlices(c, calls.GatherObjects, encoded, root, refusal))
	return all, c.wrapAs(calls.GatherObjects, err)
}

// ScatterObjects returns a copy of the root's values[i] on rank i. The other ranks'
// values are ignored. If the root has not one for each rank, all get [ErrArg].
func ScatterObjects[T any](c *Comm, values []T, root int) (T, error) {
	var parts [][]byte
	var refusal error
	if role, _ := roleIn[byte](c, root); role.isRoot() {
		parts = make([][]byte, len(values))
		for i := 0; i < len(values) && refusal == nil; i++ {
			parts[i], refusal = object.Encode(values[i])
		}
	}
	got, err := decodeObject[T](scatterSlices(c, calls.ScatterObjects, parts, root, refusal))
	return got, c.wrapAs(calls.ScatterObjects, err)
}

// decodeObject decodes the result of a helper: nil, if nothing was for this rank.
func decodeObject[T any](encoded []byte, err error) (v T, _ error) {
	if err != nil || encoded == nil {
		return v, err
	}
	return object.Decode[T](encoded)
}

func decodeObjects[T any](parts [][]byte, err error) ([]T, error) {
	if parts == nil {
		return nil, err
	}
	values := make([]T, len(parts))
	for i, part := range parts {
		if values[i], err = object.Decode[T](part); err != nil {
			return nil, err
		}
	}
	return values, nil
}
