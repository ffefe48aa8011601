package errs_test

import (
	"errors"
	"io"
	"testing"

	"github.com/mica-mpi/mica/errs"
)

func TestClassesThatTravel(t *testing.T) {
	for _, tc := range []struct{ class, refusal, failure error }{
		{errs.ErrRank, errs.ErrRank, errs.ErrMismatch},
		{errs.ErrTruncate, errs.ErrArg, errs.ErrMismatch},
		{errs.ErrOp, errs.ErrArg, errs.ErrOp},
		{errs.ErrProcFailed, errs.ErrProcFailed, errs.ErrProcFailed},
		{io.EOF, errs.ErrArg, errs.ErrMismatch},
	} {
		err := errs.New(tc.class, "a cause")
		refusal, failure := errs.RefusalCode(err).Class(), errs.FailureCode(err).Class()
		if !errors.Is(refusal, tc.refusal) || !errors.Is(failure, tc.failure) {
			t.Errorf("%q travels as %q and %q, want %q and %q", tc.class, refusal, failure, tc.refusal, tc.failure)
		}
	}
	if class := errs.Code(255).Class(); class != nil {
		t.Errorf("an unknown code stands for %q", class)
	}
}
