// Package pmi speaks PMI-1, the protocol by which a launcher tells each rank
// who it is and lets the ranks exchange addresses. Client is a rank's side, for
// any launcher; Server is mpirun's.
//
// Between the two, and with no other launcher, there are two extensions: the
// reply to init names a second socket that carries hang reports, and the command
// mica_lost, which has no reply, names a peer that was seen to die.
package pmi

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
	maxKVSNameBytes = 256
	maxKeyBytes     = 64
	maxValueBytes   = 1024
	// maxPutBytes bounds a whole put line: Slurm acknowledges a longer one and loses it.
	maxPutBytes = 1024
	// maxLineBytes bounds any line that is read.
	maxLineBytes = 4096
)

const (
	reportFDField = "mica_report_fd"
	lostCommand   = "mica_lost"
)

var errMalformed = errors.New("malformed PMI message")

// message is the fields of one line, by name.
type message map[string]string

// parseMessage reads a line of name=value fields. Words without "=" are
// skipped, since launchers put free text in msg fields.
func parseMessage(line string) (message, error) {
	m := message{}
	for field := range strings.FieldsSeq(line) {
		if name, value, ok := strings.Cut(field, "="); ok {
			m[name] = value
		}
	}
	if m["cmd"] == "" {
		return nil, fmt.Errorf("%w: %.60q has no cmd field", errMalformed, line)
	}
	return m, nil
}

// failed reports a nonzero rc. An absent one is success.
func (m message) failed() bool {
	rc, ok := m["rc"]
	return ok && rc != "0"
}

func (m message) integer(name string) (int, error) {
	n, err := strconv.Atoi(m[name])
	if err != nil {
		return 0, fmt.Errorf("%w: %s has %s=%.60q, which is not an integer", errMalformed, m["cmd"], name, m[name])
	}
	return n, nil
}

// lineReader splits a stream into messages, however the lines were written.
type lineReader struct{ r *bufio.Reader }

func newLineReader(r io.Reader) lineReader {
	return lineReader{bufio.NewReaderSize(r, maxLineBytes)}
}

// next returns the next message and the length of its line. A malformed line is
// consumed whole.
func (l lineReader) next() (m message, lineBytes int, err error) {
	line, err := l.r.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = l.r.ReadSlice('\n')
		}
		if err == nil {
			err = fmt.Errorf("%w: a line is longer than %d bytes", errMalformed, maxLineBytes)
		}
	}
	if err != nil {
		return nil, 0, err
	}
	m, err = parseMessage(string(line))
	return m, len(line), err
}
