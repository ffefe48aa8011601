// Package npy reads and writes the header of NumPy's .npy format: a magic string, a
// version, a length, and that much text of a Python dict. The elements follow it.
package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	magic     = "\x93NUMPY"
	alignment = 64
	// MaxDimensions is NumPy's own limit.
	MaxDimensions = 64
	// maxTextBytes is far more than any array of plain elements needs.
	maxTextBytes = 1 << 20
)

// Header describes an array.
type Header struct {
	// Descr is the element type, such as "<f8". For a structured type it is Python's text.
	Descr        string
	FortranOrder bool
	Shape        []int
}

// Encode returns h in version 1.0, which every NumPy reads. h has at most MaxDimensions.
func (h Header) Encode() []byte {
	order := "False"
	if h.FortranOrder {
		order = "True"
	}
	const version, lengthBytes = "\x01\x00", 2
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }", h.Descr, order, tuple(h.Shape))
	padding := -(len(magic) + len(version) + lengthBytes + len(text) + 1) & (alignment - 1)
	text += strings.Repeat(" ", padding) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(magic+version), uint16(len(text))), text...)
}

func tuple(values []int) string {
	if len(values) == 1 {
		return "(" + strconv.Itoa(values[0]) + ",)"
	}
	return "(" + strings.ReplaceAll(strings.Trim(fmt.Sprint(values), "[]"), " ", ", ") + ")"
}

// Read reads a header of version 1.0, 2.0 or 3.0, and returns its size too. If r ends within
// it, the error is [io.ErrUnexpectedEOF].
func Read(r io.Reader) (h Header, size int, err error) {
	take := func(n int) []byte {
		field := make([]byte, n)
		if err == nil {
			n, err = io.ReadFull(r, field)
		}
		if size += len(field); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = fmt.Errorf("it ends within the .npy header: %w", io.ErrUnexpectedEOF)
		}
		return field[:n]
	}
	if start := take(len(magic)); !bytes.HasPrefix([]byte(magic), start) {
		return h, 0, fmt.Errorf("it is not a .npy file: it starts with %q", start)
	}
	var length [4]byte
	switch version := take(2); {
	case err != nil:
	case string(version) == "\x01\x00":
		copy(length[:], take(2))
	case string(version) == "\x02\x00", string(version) == "\x03\x00":
		copy(length[:], take(4))
	default:
		err = fmt.Errorf("it has .npy version %d.%d, and not 1.0, 2.0 or 3.0", version[0], version[1])
	}
	textBytes := int(binary.LittleEndian.Uint32(length[:]))
	if err == nil && textBytes > maxTextBytes {
		err = fmt.Errorf("its .npy header has %d bytes, more than the limit of %d", textBytes, maxTextBytes)
	}
	if err != nil {
		return h, 0, err
	}
	text := take(textBytes)
	if err == nil {
		h, err = parse(string(text))
	}
	return h, size, err
}
