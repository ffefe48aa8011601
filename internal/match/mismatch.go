package match

import (
	"fmt"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/typesig"
)

const mismatchAdvice = "set mpi_check_collectives=true to see what each rank passed"

// checkCollective compares a collective's message with a receive that expects another
// size or signature.
func (m *Matcher) checkCollective(a *arrival, room int, expected typesig.Signature) error {
	sameCall := a.signature.WithLabel(0) == expected.WithLabel(0)
	if sameCall && a.bytes > 0 {
		// Other elements may be the very cause of another size, so they come first.
		if err := m.CheckLabel(a.peer, a.signature.Label(), expected.Label()); err != nil {
			return err
		}
	}
	class := errs.ErrMismatch
	switch {
	case a.bytes == room && sameCall:
		return nil
	case a.bytes == room:
		return inOtherCall(a.peer)
	case a.bytes > room:
		class = errs.ErrTruncate
	}
	return errs.New(class, "world rank %d sent %d bytes where %d were expected; %s", a.peer, a.bytes, room, mismatchAdvice)
}

// CheckLabel refuses a collective's data that would give a wrong result. Of other data
// that is not as expected it warns, once for each pair of labels. It may be called anywhere.
func (m *Matcher) CheckLabel(sender int32, sent, expected typesig.Label) error {
	switch sent.Compare(expected) {
	case typesig.Conflict:
		return errs.New(errs.ErrMismatch, "world rank %d asks for %v, but world rank %d for %v; all ranks of a reduction must pass the same operator and element type",
			sender, sent, m.config.Rank, expected)
	case typesig.Doubtful:
		if _, warned := m.warnedOf.LoadOrStore([2]typesig.Label{sent, expected}, true); !warned {
			m.config.Logger.Warn(fmt.Sprintf("ranks disagree on a collective's data: world rank %d has %v, and this rank %v; the bytes are taken as they are; %s",
				sender, sent, expected, mismatchAdvice))
		}
	}
	return nil
}
