// Package dirjob is a launcher and its boot component, "dir". The ranks meet through
// files in a private directory.
package dirjob

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/mica-mpi/mica/framework/boot"
)

// The variables that the launcher gives each rank.
const (
	dirVariable   = "DIRJOB_DIR"
	placeVariable = "DIRJOB_PLACE" // rank/size
)

func init() {
	boot.Register("dir", func() boot.Component { return component{} })
}

type component struct{}

func (component) Query(*boot.Process) boot.Offer {
	if os.Getenv(dirVariable) == "" {
		return boot.Offer{Declined: dirVariable + " is not set"}
	}
	return boot.Offer{Priority: 60}
}

func (component) Join(*boot.Process) (boot.Job, error) {
	j := &job{dir: os.Getenv(dirVariable)}
	place := os.Getenv(placeVariable)
	if _, err := fmt.Sscanf(place, "%d/%d", &j.rank, &j.size); err != nil {
		return nil, fmt.Errorf("%s=%q is not rank/size", placeVariable, place)
	}
	// A second session, or a child process, must not pass for this rank.
	if err := os.Mkdir(j.path("joined-%d", j.rank), 0o700); err != nil {
		return nil, fmt.Errorf("rank %d cannot join: %w", j.rank, err)
	}
	return j, nil
}

type job struct {
	dir        string
	rank, size int
	barriers   int // entered so far
}

func (j *job) Rank() int       { return j.rank }
func (j *job) Size() int       { return j.size }
func (j *job) Finalize() error { return nil }

// Abort has nothing to do: Launch ends the job when this process exits with a failure.
func (j *job) Abort(int) {}

func (j *job) path(format string, args ...any) string {
	return filepath.Join(j.dir, fmt.Sprintf(format, args...))
}

// valuePath is a legal file name, whatever bytes the key has.
func (j *job) valuePath(key string) string { return j.path("value-%x", sha256.Sum256([]byte(key))) }

func (j *job) Put(key string, value []byte) error {
	return os.WriteFile(j.valuePath(key), value, 0o600)
}

func (j *job) Get(key string) ([]byte, bool, error) {
	value, err := os.ReadFile(j.valuePath(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	return value, err == nil, err
}

func (j *job) Barrier(timeout time.Duration) error {
	j.barriers++
	arrival := func(rank int) string { return j.path("barrier-%d-%d", j.barriers, rank) }
	if err := os.WriteFile(arrival(j.rank), nil, 0o600); err != nil {
		return err
	}
	for rank, start := 0, time.Now(); rank < j.size; {
		switch _, err := os.Stat(arrival(rank)); {
		case err == nil:
			rank++
		case timeout > 0 && time.Since(start) > timeout:
			return fmt.Errorf("rank %d did not arrive within %v", rank, timeout)
		default:
			time.Sleep(time.Millisecond)
		}
	}
	return nil
}
