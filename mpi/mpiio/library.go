package mpiio

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/library"
	"github.com/mica-mpi/mica/mpi"
)

// libraryFile is a File as a [library.File].
type libraryFile struct {
	*File
	shared sharedState
	// info has the hints that were given and are in use. File.mu guards it.
	info mpi.Info
	// toDelete is the path that this rank removes in Close, or "".
	toDelete string
}

func init() { library.ProvideFiles(openForLibrary) }

func openForLibrary(c *mpi.Comm, o library.FileOpening) (library.File[*mpi.Request], error) {
	t, err := newTeam(c, calls.FileOpen, o.Path)
	if err != nil {
		return nil, err
	}
	f := &libraryFile{info: mpi.Info{}}
	if err := f.open(t, o); err != nil {
		defer t.free()
		return nil, t.host.Wrap(calls.FileOpen, t.end(err))
	}
	return f, nil
}

func (f *libraryFile) open(t *team, o library.FileOpening) (err error) {
	if o.DeleteOnClose && t.comm.Rank() == 0 {
		f.toDelete, err = fromWorkingDirectory(o.Path)
	}
	if err := t.same(cmp.Or(o.Refusal, err), o.Mode, "access modes"); err != nil {
		return err
	}
	if f.File, err = t.open(o.Path, o.Flag, 0o666, nil); err != nil {
		return err
	}
	f.shared.window, f.shared.whyNoWindow = newSharedWindow(t.comm)
	positions, err := t.agree(nil, f.position)
	if f.shared.base = -positions.greatest; err == nil {
		err = f.useHints(o.Hints)
	}
	if err != nil {
		err = t.end(err)
		_ = f.release() // the first error counts
	}
	return err
}

// fromWorkingDirectory returns a path that outlasts a change of directory. filepath.Abs would
// drop a link that is followed by "..".
func fromWorkingDirectory(path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	dir, err := os.Getwd()
	return dir + string(filepath.Separator) + path, ioError(err)
}

func (f *libraryFile) release() (err error) {
	if f.shared.window != nil {
		err = f.shared.window.Free()
	}
	return cmp.Or(err, ioError(f.file.Close()))
}

func (f *libraryFile) Close() error {
	return f.collectively(calls.FileClose, func() error {
		// Freeing the window waits for the others, so first make sure that they are in this call.
		err := f.team.end(f.team.check(nil))
		if errors.Is(err, mpi.ErrMismatch) {
			f.shared.window = nil // it lasts until Finalize
		}
		own := cmp.Or(f.release(), f.deleteIfAsked())
		if err != nil {
			return err
		}
		return f.team.check(own)
	})
}

func (f *libraryFile) deleteIfAsked() error {
	if f.toDelete == "" {
		return nil
	}
	if err := os.Remove(f.toDelete); !errors.Is(err, fs.ErrNotExist) {
		return ioError(err)
	}
	return nil
}

// accessCalls has the calls that read and that write, by the form of the access.
var accessCalls = map[accessForm][2]calls.ID{
	{library.AtPosition, false, false}: {calls.FileRead, calls.FileWrite},
	{library.AtPosition, false, true}:  {calls.FileIread, calls.FileIwrite},
	{library.AtPosition, true, false}:  {calls.FileReadAll, calls.FileWriteAll},
	{library.AtPosition, true, true}:   {calls.FileIreadAll, calls.FileIwriteAll},
	{library.AtOffset, false, false}:   {calls.FileReadAt, calls.FileWriteAt},
	{library.AtOffset, false, true}:    {calls.FileIreadAt, calls.FileIwriteAt},
	{library.AtOffset, true, false}:    {calls.FileReadAtAll, calls.FileWriteAtAll},
	{library.AtOffset, true, true}:     {calls.FileIreadAtAll, calls.FileIwriteAtAll},
	{library.AtShared, false, false}:   {calls.FileReadShared, calls.FileWriteShared},
	{library.AtShared, false, true}:    {calls.FileIreadShared, calls.FileIwriteShared},
	{library.AtShared, true, false}:    {calls.FileReadOrdered, calls.FileWriteOrdered},
	{library.AtShared, true, true}:     {calls.FileReadOrdered, calls.FileWriteOrdered},
}

type accessForm struct {
	from                    library.FileOrigin
	collective, nonblocking bool
}

func (form accessForm) call(d direction) calls.ID {
	if d == writing {
		return accessCalls[form][1]
	}
	return accessCalls[form][0]
}

// place returns an access and its call. One at the shared position becomes one at an offset.
func (f *libraryFile) place(given library.FileAccess, nonblocking bool) (_ calls.ID, _ *access, err error) {
	form := accessForm{given.From, given.Collective, nonblocking}
	a := &access{
		direction: direction(given.Write), collective: given.Collective, buffer: given.Buffer,
		at: given.Offset, atPosition: given.From == library.AtPosition, refusal: given.Refusal,
	}
	if form.from == library.AtShared {
		if a.collective {
			err = f.collectively(form.call(a.direction), func() error { return f.placeInOrder(a) })
		} else {
			err = f.locally(form.call(a.direction), func() error { return f.placeShared(a) })
		}
		form.from = library.AtOffset
	}
	return form.call(a.direction), a, err
}

func (f *libraryFile) Transfer(given library.FileAccess) (int, error) {
	call, a, err := f.place(given, false)
	if err != nil {
		return 0, err
	}
	status, err := f.do(call, a)
	return status.Bytes, err
}

func (f *libraryFile) StartTransfer(given library.FileAccess) (*mpi.Request, error) {
	call, a, err := f.place(given, true)
	if err != nil {
		return nil, err
	}
	r := f.start(call, a)
	if a.refusal == nil {
		return r, nil
	}
	// A collective one goes on until it has told the other ranks.
	go func() { _, _ = r.Wait() }()
	return nil, f.team.host.Wrap(call, a.refusal)
}

func (f *libraryFile) ByteOffset(position int) (offset int, err error) {
	err = f.locally(calls.FileGetByteOffset, func() error {
		offset, err = f.view.offsetOfElem(position)
		return err
	})
	return offset, err
}

func (f *libraryFile) ChangeView(given library.FileView, refusal error) (disp int, err error) {
	err = f.collectively(calls.FileSetView, func() error {
		position, err := f.settleShared(refusal)
		if err != nil {
			return err
		}
		if disp = given.Disp; given.AtShared {
			disp, err = f.view.offsetOfElem(position)
		}
		v, invalid := newView(disp, given.Elem, given.Layout, f.mode == os.O_RDONLY)
		if err := f.team.check(cmp.Or(err, invalid)); err != nil {
			return err
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		f.view, f.position = v, 0
		f.shared.base += position
		return nil
	})
	return disp, err
}

func (f *libraryFile) ChangeSize(call calls.ID, size int64, change func(*os.File, int64) error, refusal error) error {
	return f.changeSize(call, size, change, refusal)
}

func (f *libraryFile) ChangeHints(given map[string]string) error {
	return f.collectively(calls.FileSetInfo, func() error {
		if err := f.team.check(nil); err != nil {
			return err
		}
		return f.useHints(given)
	})
}

func (f *libraryFile) useHints(given map[string]string) error {
	info := maps.Clone(f.info)
	for name, value := range given {
		if _, err := parseHints([]mpi.Info{{name: value}}); err == nil {
			info[name] = value
		}
	}
	h, _ := parseHints([]mpi.Info{info}) // each is valid
	ofRoot := []hints{h}
	if err := f.team.comm.Bcast(mpi.Slice(ofRoot), 0); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.info, f.hints, f.aggregators = info, ofRoot[0], f.team.chooseAggregators(ofRoot[0].Aggregators)
	return nil
}

func (f *libraryFile) Hints() map[string]string {
	f.mu.Lock()
	defer f.mu.Unlock()
	inUse := f.hints
	inUse.Aggregators = len(f.aggregators)
	return inUse.info()
}
