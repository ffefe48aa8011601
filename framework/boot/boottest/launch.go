package boottest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A launcher need carry nothing but a command line. The ranks report through files in
// a directory, each named by one of these prefixes and a number.
const (
	faultFile    = "fault-"    // by process id: what went wrong
	finishedFile = "finished-" // by rank: it has played its part
)

// aliveFile is locked, shared, by every rank for as long as it lives.
const aliveFile = "alive"

// rankMarker is the first argument of a rank. The case and the directory follow.
const rankMarker = "boottest-rank"

// launch runs a case as a job, and returns what was wrong with it.
func (s *subject) launch(c testCase, dir string) error {
	command, err := s.command(c, dir)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.timeout)
	defer cancel()
	launchErr := s.launcher.Run(ctx, c.ranks, command)

	if faults := readFaults(dir); len(faults) > 0 {
		return errors.Join(faults...)
	}
	var unfinished []int
	for rank := range c.ranks {
		if !exists(dir, finishedFile, rank) {
			unfinished = append(unfinished, rank)
		}
	}
	switch {
	case ctx.Err() != nil && len(unfinished) == 0:
		return fmt.Errorf("every rank did its part, but the job had not ended after %v", s.timeout)
	case ctx.Err() != nil:
		return fmt.Errorf("ranks %v had not finished after %v", unfinished, s.timeout)
	case len(unfinished) > 0:
		return errors.Join(fmt.Errorf("the job ended, but ranks %v had not finished", unfinished), launchErr)
	case c.aborts && launchErr == nil:
		return errors.New("the launcher reports success for a job that was aborted")
	case !c.aborts && launchErr != nil:
		return fmt.Errorf("every rank finished, but the launcher reports: %w", launchErr)
	}
	return awaitExits(ctx, dir)
}

func (s *subject) command(c testCase, dir string) ([]string, error) {
	self, err := os.Executable()
	levels := strings.Split(s.test, "/")
	for i, name := range levels {
		levels[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	index := slices.IndexFunc(cases, func(other testCase) bool { return other.name == c.name })
	return []string{self, "-test.run=" + strings.Join(levels, "/"), rankMarker, strconv.Itoa(index), dir}, err
}

func readFaults(dir string) (faults []error) {
	entries, _ := os.ReadDir(dir) // without it, no rank has finished either
	for _, entry := range entries {
		if text, _ := os.ReadFile(filepath.Join(dir, entry.Name())); strings.HasPrefix(entry.Name(), faultFile) && len(text) > 0 {
			faults = append(faults, errors.New(string(text)))
		}
	}
	return faults
}

func fileOf(dir, prefix string, number int) string {
	return filepath.Join(dir, prefix+strconv.Itoa(number))
}

func exists(dir, prefix string, number int) bool {
	_, err := os.Stat(fileOf(dir, prefix, number))
	return err == nil
}

// lockAlive returns a descriptor, which the garbage collector cannot close.
func lockAlive(dir string, how int) (fd int, err error) {
	if fd, err = unix.Open(filepath.Join(dir, aliveFile), unix.O_CREAT|unix.O_RDWR|unix.O_CLOEXEC, 0o600); err != nil {
		return -1, err
	}
	if err = unix.Flock(fd, how); err != nil {
		unix.Close(fd)
	}
	return fd, err
}

func awaitExits(ctx context.Context, dir string) error {
	for ctx.Err() == nil {
		if fd, err := lockAlive(dir, unix.LOCK_EX|unix.LOCK_NB); err == nil {
			return unix.Close(fd)
		}
		time.Sleep(pollInterval)
	}
	return errors.New("the launcher has returned, but a rank lives on")
}
