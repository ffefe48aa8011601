// Package paramfile reads Open MPI's parameter and tune files.
package paramfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxBytes is hundreds of times the size of a site's file.
const maxBytes = 1 << 20

// Kind says what an entry sets.
type Kind int

// The kinds of entry.
const (
	Parameter Kind = iota // name = value, or --mca name value
	Export                // -x VAR=value
	Forward               // -x VAR
)

// Entry is one setting in a file.
type Entry struct {
	Kind        Kind
	Name, Value string
	Path        string
	Line        int
}

// Read returns the entries of a file in order. An error begins with the path,
// and with the line if one is at fault.
func Read(path string) ([]Entry, error) {
	text, err := ReadText(path, maxBytes)
	if err != nil {
		return nil, err
	}
	return parse(path, text)
}

// ReadText returns a regular file of at most limit bytes as text, decoded as its
// byte order mark says. An error begins with the path.
func ReadText(path string, limit int) (string, error) {
	text, err := readText(path, limit)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

func readText(path string, limit int) (string, error) {
	// Look before opening: opening a pipe waits for a writer.
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() && path != os.DevNull {
		return "", errors.New("want a regular file, not a directory, pipe or device")
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if err != nil {
		return "", err
	}
	if len(data) > limit {
		return "", fmt.Errorf("larger than the limit of %g MiB", float64(limit)/(1<<20))
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(data), err
}
