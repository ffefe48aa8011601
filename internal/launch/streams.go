package launch

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// NoRank is the value of Streams.InputRank that gives standard input to nobody.
const NoRank = -1

// Streams says where the ranks' standard streams lead.
type Streams struct {
	InputRank int
	// Tag, TagRank and Timestamp each start a line with something.
	Tag, TagRank, Timestamp bool
	MergeStderr             bool
	// Directory receives 1/rank.R/stdout and stderr. FilePrefix, if there is no
	// Directory, begins the names PREFIX.1.R.out and .err.
	Directory, FilePrefix string
	FilesOnly             bool
}

func (s Streams) hasFiles() bool { return s.Directory != "" || s.FilePrefix != "" }

// tag returns what gives the start of each of a rank's lines, or nil for nothing.
func (s Streams) tag(rank int, stream string) func() string {
	text := "<" + stream + ">: "
	switch {
	case s.Tag:
		text = fmt.Sprintf("[1,%d]%s", rank, text)
	case s.TagRank:
		text = fmt.Sprintf("[%d]%s", rank, text)
	case !s.Timestamp:
		return nil
	}
	if s.Timestamp {
		return func() string { return "[" + time.Now().Format(time.ANSIC) + "]" + text }
	}
	return func() string { return text }
}

// createFile makes the file that keeps one stream of a rank.
func (s Streams) createFile(rank, size int, stream string) (*os.File, error) {
	number := fmt.Sprintf("%0*d", len(strconv.Itoa(size-1)), rank)
	path := filepath.Join(s.Directory, "1", "rank."+number, stream)
	if s.Directory == "" {
		path = s.FilePrefix + ".1." + number + "." + stream[len("std"):]
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	return os.Create(path)
}

// copy passes one stream of a rank on, to its end.
func (s Streams) copy(to *outlet, from io.Reader, rank, size int) error {
	if s.hasFiles() {
		file, err := s.createFile(rank, size, to.name)
		if err != nil {
			return err
		}
		defer file.Close()
		if s.FilesOnly {
			_, err = io.Copy(file, from)
			return err
		}
		from = io.TeeReader(from, file)
	}
	return forwardLines(to, from, s.tag(rank, to.name))
}
