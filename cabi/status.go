//go:build linux && cgo

package cabi

// #include "objects.h"
import "C"

import "github.com/mica-mpi/mica/mpi"

// status is MPI_Status, with the fields that objects.h gives MPI_internal. It is nil for MPI_STATUS_IGNORE.
type status struct {
	source, tag, err    int32
	bytesLow, bytesHigh int32
	cancelled           int32
	_                   [2]int32
}

var (
	emptyStatus    = mpi.Status{Source: mpi.AnySource, Tag: mpi.AnyTag}
	procNullStatus = mpi.Status{Source: mpi.ProcNull, Tag: mpi.AnyTag}
)

// set fills in all but MPI_ERROR, and passes err on.
func (s *status) set(from mpi.Status, err error) error {
	if s != nil {
		s.source, s.tag = int32(cRank(from.Source)), int32(from.Tag)
		s.bytesLow, s.bytesHigh, s.cancelled = int32(from.Bytes), int32(from.Bytes>>32), cBool(from.Cancelled)
		if from.Tag == mpi.AnyTag {
			s.tag = C.MPI_ANY_TAG
		}
	}
	return err
}

func (s *status) setEmpty() {
	if s != nil {
		*s = status{source: C.MPI_ANY_SOURCE, tag: C.MPI_ANY_TAG}
	}
}

func goRank(rank int) int {
	switch rank {
	case C.MPI_ANY_SOURCE:
		return mpi.AnySource
	case C.MPI_PROC_NULL:
		return mpi.ProcNull
	case C.MPI_ROOT:
		return mpi.Root
	case mpi.AnySource, mpi.ProcNull, mpi.Root:
		refuse(C.MPI_ERR_RANK, "rank %d is negative", rank)
	}
	return rank
}

func cRank(rank int) int {
	switch rank {
	case mpi.AnySource:
		return C.MPI_ANY_SOURCE
	case mpi.ProcNull:
		return C.MPI_PROC_NULL
	}
	return rank
}

func goTag(tag int) int {
	switch tag {
	case C.MPI_ANY_TAG:
		return mpi.AnyTag
	case mpi.AnyTag:
		refuse(C.MPI_ERR_TAG, "tag %d is negative", tag)
	}
	return tag
}

func cBool(b bool) int32 {
	if b {
		return 1
	}
	return 0
}

func setFlag(flag *int32, b bool) error {
	*flag = cBool(b)
	return nil
}
