// Package pmiwire reads the lines of PMI-1, the protocol by which a launcher tells
// each rank who it is and lets the ranks exchange values. It serves both ends: the
// boot component pmi, and a launcher such as mpirun.
package pmiwire

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// The maxima that Slurm, Hydra and Flux share. Each counts a terminator.
const (
	MaxKVSNameBytes = 256
	// MaxPutBytes bounds a whole put line: Slurm acknowledges a longer one and loses it.
	MaxPutBytes = 1024
)

// maxLineBytes bounds any line that is read.
const maxLineBytes = 4096

// Mica's extensions, which a rank uses only if the launcher sends the first.
const (
	// ReportFDField, in the reply to init, is the descriptor of a second socket. Each
	// byte that the launcher writes there, but for a DeathMark, asks for one hang report, in JSON.
	ReportFDField = "mica_report_fd"
	// LostCommand, which has no reply, names in its field "rank" a peer that died, and
	// may give in "time" when that was seen, in Unix nanoseconds.
	LostCommand = "mica_lost"
	// SurviveCommand, which has no reply, says that the job outlives deaths. A launcher that
	// knows it has a field of that name in its reply to init. For each death it may then write
	// a line on the second socket: DeathMark, the rank, a space and how it died.
	SurviveCommand = "mica_survive"
	// DeathMark begins such a line.
	DeathMark = '!'
)

// ErrMalformed is matched by the error for a line or field that cannot be understood.
var ErrMalformed = errors.New("malformed PMI message")

// Message is the name=value fields of one line. It always has "cmd".
type Message map[string]string

// parse skips words without "=", since launchers put free text in msg fields. Values
// are bytes, so only ASCII spaces end them.
func parse(line string) (Message, error) {
	m := Message{}
	for field := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n", r) }) {
		if name, value, ok := strings.Cut(field, "="); ok {
			m[name] = value
		}
	}
	if m["cmd"] == "" {
		return nil, fmt.Errorf("%w: %.60q has no cmd field", ErrMalformed, line)
	}
	return m, nil
}

// Integer returns the value of a field that must be a decimal number.
func (m Message) Integer(name string) (int, error) {
	n, err := strconv.Atoi(m[name])
	if err != nil {
		return 0, fmt.Errorf("%w: %.60q has %s=%.60q, which is not an integer", ErrMalformed, m["cmd"], name, m[name])
	}
	return n, nil
}

// Reader splits a stream into messages, however its lines were written.
type Reader struct{ r *bufio.Reader }

// NewReader returns a Reader that may read ahead in r.
func NewReader(r io.Reader) *Reader { return &Reader{bufio.NewReaderSize(r, maxLineBytes)} }

// Next returns the next message and the length of its line. A malformed line, or one
// longer than 4096 bytes, is consumed whole, so that reading can go on.
func (l *Reader) Next() (m Message, lineBytes int, err error) {
	line, err := l.r.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = l.r.ReadSlice('\n')
		}
		if err == nil {
			err = fmt.Errorf("%w: a line is longer than %d bytes", ErrMalformed, maxLineBytes)
		}
	}
	if err != nil {
		return nil, 0, err
	}
	m, err = parse(string(line))
	return m, len(line), err
}
