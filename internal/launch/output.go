package launch

import (
	"bytes"
	"cmp"
	"io"
	"math"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	// maxHeldBytes of an unfinished line stay in memory; the rest waits in a
	// file. Streaming it instead would block the other ranks' output, and with
	// it perhaps the very rank that this one is waiting for.
	maxHeldBytes = 64 << 10
	// promptDelay is how long an unfinished line, such as a prompt or a progress
	// bar, is kept from a terminal.
	promptDelay = 100 * time.Millisecond
)

// console is mpirun's own output.
type console struct{ stdout, stderr *outlet }

// outlet is one of mpirun's output streams.
type outlet struct {
	name     string
	w        io.Writer
	terminal bool
	cursor   *cursor
}

// cursor is the end of a file, shared by the outlets that lead to it.
type cursor struct {
	forwarders sync.WaitGroup // the goroutines that copy ranks' output to it

	sync.Mutex
	unfinished *lineWriter // whose line the file ends in the middle of
}

func newConsole(stdout, stderr *os.File) *console {
	c := &console{
		stdout: &outlet{"stdout", stdout, term.IsTerminal(int(stdout.Fd())), &cursor{}},
		stderr: &outlet{"stderr", stderr, term.IsTerminal(int(stderr.Fd())), &cursor{}},
	}
	outInfo, outErr := stdout.Stat()
	errInfo, errErr := stderr.Stat()
	if outErr == nil && errErr == nil && os.SameFile(outInfo, errInfo) {
		c.stderr.cursor = c.stdout.cursor
	}
	return c
}

// forwardLines copies from to its end, starting each line with tag, if any, and
// never letting it share a line with another source.
func forwardLines(to *outlet, from io.Reader, tag func() string) error {
	w := &lineWriter{to: to, tag: tag}
	_, err := io.Copy(w, from)
	return cmp.Or(err, w.flush())
}

// lineWriter holds back one source's unfinished line.
type lineWriter struct {
	to  *outlet
	tag func() string

	mu     sync.Mutex
	spill  *os.File // the start of the unfinished line, if it is long
	held   []byte   // the rest of it
	prompt *time.Timer
}

func (w *lineWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	whole := bytes.LastIndexByte(p, '\n') + 1
	if whole > 0 {
		w.held = append(w.held, p[:whole]...)
		if err := w.release(); err != nil {
			return 0, err
		}
	}
	w.held = append(w.held, p[whole:]...)
	if w.to.terminal && w.prompt == nil && len(w.held) > 0 {
		w.prompt = time.AfterFunc(promptDelay, func() { _ = w.flush() }) // the next write meets the same error
	}
	if len(w.held) > maxHeldBytes {
		return len(p), w.spillHeld()
	}
	return len(p), nil
}

func (w *lineWriter) flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.release()
}

func (w *lineWriter) spillHeld() (err error) {
	if w.spill == nil {
		if w.spill, err = os.CreateTemp("", "mpirun-line-"); err != nil {
			return err
		}
		if err := os.Remove(w.spill.Name()); err != nil {
			return err
		}
	}
	_, err = w.spill.Write(w.held)
	w.held = w.held[:0]
	return err
}

// release writes out everything that is held back.
func (w *lineWriter) release() error {
	if w.prompt != nil {
		w.prompt.Stop()
		w.prompt = nil
	}
	if w.spill == nil && len(w.held) == 0 {
		return nil
	}
	spill, text := w.spill, w.held
	w.spill, w.held = nil, w.held[:0]
	if spill != nil {
		defer spill.Close()
	}

	cursor := w.to.cursor
	cursor.Lock()
	defer cursor.Unlock()
	var out bytes.Buffer
	tag := ""
	if w.tag != nil {
		tag = w.tag()
	}
	if cursor.unfinished != w {
		if cursor.unfinished != nil {
			out.WriteByte('\n')
		}
		out.WriteString(tag)
	}
	cursor.unfinished = w
	if bytes.HasSuffix(text, []byte("\n")) {
		cursor.unfinished = nil
	}
	if spill != nil {
		if _, err := io.Copy(w.to.w, io.MultiReader(&out, io.NewSectionReader(spill, 0, math.MaxInt64))); err != nil {
			return err
		}
	}
	if last := len(text) - 1; tag != "" && last > 0 { // a final newline starts no line
		out.Write(bytes.ReplaceAll(text[:last], []byte("\n"), []byte("\n"+tag)))
		text = text[last:]
	}
	out.Write(text)
	_, err := out.WriteTo(w.to.w)
	return err
}
