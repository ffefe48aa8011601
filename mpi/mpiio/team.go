package mpiio

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"syscall"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/library"
	"github.com/mica-mpi/mica/mpi"
)

var hostOf = library.HostOf[*mpi.Comm, *mpi.Request]

// team is the ranks that share a file, on a communicator of their own.
type team struct {
	comm, parent *mpi.Comm
	host         library.Host[*mpi.Comm, *mpi.Request]
	free         func()
	path         string
	// call is the collective call that is running. They run one at a time.
	call calls.ID
}

// newTeam counts a call on c, and returns a team that is in that call, or the call's error.
func newTeam(c *mpi.Comm, call calls.ID, path string) (*team, error) {
	parent := hostOf(c)
	if parent.Count(call); c.IsInter() {
		return nil, parent.Wrap(call, errs.New(errs.ErrComm, "%s is an intercommunicator; Merge it first", c.Name()))
	}
	comm, free, err := parent.Dependent()
	if err != nil {
		return nil, parent.Wrap(call, err)
	}
	t := &team{comm: comm, parent: c, host: hostOf(comm), free: free, path: path}
	t.begin(call)
	return t, nil
}

// begin notes the start of a collective call, for hang reports too.
func (t *team) begin(call calls.ID) {
	t.call = call
	t.comm.SetName("file " + strconv.Quote(t.path) + " (" + call.String() + ")")
}

// end returns the cause that a collective call reports. After a death, the call may have
// failed on some ranks alone, and the others must not go on waiting for those.
func (t *team) end(err error) error {
	if !errors.Is(err, mpi.ErrProcFailed) && !errors.Is(err, mpi.ErrRevoked) {
		return err
	}
	_ = t.comm.Revoke() // it is refused without mpi_ft_enable, when a death ends the job
	return t.cause(err)
}

// cause returns the death behind err, or else err.
func (t *team) cause(err error) error { return cmp.Or(t.deathCausing(err), err) }

// deathCausing returns an ErrProcFailed if err comes of the revocation by end, and not of the
// application's, and otherwise nil.
func (t *team) deathCausing(err error) error {
	if !errors.Is(err, mpi.ErrRevoked) {
		return nil
	}
	if dead := t.comm.Failed(); len(dead) > 0 && !t.parent.Revoked() {
		return errs.New(errs.ErrProcFailed, "rank %d failed", dead[0])
	}
	return nil
}

// allowsAlone returns nil if a rank may read and write by itself, as it still may after a death.
func (t *team) allowsAlone() error {
	if err := t.host.Usable(); t.deathCausing(err) == nil {
		return err
	}
	return nil
}

// valueRange is the least and the greatest of the ranks' values.
type valueRange struct{ least, greatest int }

// agree ends a step of a collective call. It fails on every rank if own is not nil on one,
// or if they are in different calls. It returns the range of the ranks' values.
func (t *team) agree(own error, value int) (valueRange, error) {
	failed := t.comm.Size()
	if own != nil {
		failed = t.comm.Rank()
	}
	least := [...]int{int(t.call), ^int(t.call), failed, value, ^value}
	switch err := t.comm.Allreduce(mpi.InPlace, mpi.Slice(least[:]), mpi.Min); {
	case err != nil:
		return valueRange{}, err
	case least[0] != ^least[1]:
		return valueRange{}, errs.New(errs.ErrMismatch, "some ranks are in %v and others in %v, on file %q",
			calls.ID(least[0]), calls.ID(^least[1]), t.path)
	case least[2] < t.comm.Size():
		return valueRange{}, t.shareFailure(own, least[2])
	}
	return valueRange{least[3], ^least[4]}, nil
}

// check is agree without a value.
func (t *team) check(own error) error {
	_, err := t.agree(own, 0)
	return err
}

// same fails on every rank unless all have the same value, and none an error.
func (t *team) same(own error, value int, plural string) error {
	values, err := t.agree(own, value)
	if err == nil && values.least != values.greatest {
		return errs.New(errs.ErrMismatch, "the ranks' %s range from %d to %d", plural, values.least, values.greatest)
	}
	return err
}

// fromRoot runs step on rank 0, and gives every rank its result.
func fromRoot[T any](t *team, step func() (T, error)) (result T, err error) {
	if t.comm.Rank() == 0 {
		result, err = step()
	}
	if err := t.check(err); err != nil {
		return result, err
	}
	return mpi.BcastObject(t.comm, result, 0)
}

// onRoot is fromRoot for a step without a result.
func (t *team) onRoot(step func() error) (err error) {
	if t.comm.Rank() == 0 {
		err = step()
	}
	return t.check(err)
}

// shareFailure returns this rank's own error, or else that of the rank from.
func (t *team) shareFailure(own error, from int) error {
	f, err := mpi.BcastObject(t.comm, describe(own), from)
	if err != nil || own != nil {
		return cmp.Or(err, own)
	}
	f.Text = fmt.Sprintf("%s (reported by rank %d)", f.Text, from)
	return f
}

// failure is an error in a form that can be sent.
type failure struct {
	Text      string
	Class     errs.Code
	Errno     syscall.Errno
	Op, Path  string // of a PathError
	ShortFile bool
}

func describe(err error) (f failure) {
	if err == nil {
		return f
	}
	f = failure{Text: err.Error(), Class: errs.RefusalCode(err), ShortFile: errors.Is(err, io.ErrUnexpectedEOF)}
	f.Errno, _ = errors.AsType[syscall.Errno](err)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		f.Op, f.Path = pathErr.Op, pathErr.Path
	}
	return f
}

func (f failure) Error() string { return f.Text }

func (f failure) Unwrap() []error {
	matches := []error{f.Class.Class()}
	if f.Errno != 0 {
		matches = append(matches, &fs.PathError{Op: f.Op, Path: f.Path, Err: f.Errno})
	}
	if f.ShortFile {
		matches = append(matches, io.ErrUnexpectedEOF)
	}
	return matches
}

// ioError gives an error of the file system its class. It returns nil for nil.
func ioError(err error) error {
	if err == nil {
		return nil
	}
	return errs.New(errs.ErrIO, "%w", err)
}
