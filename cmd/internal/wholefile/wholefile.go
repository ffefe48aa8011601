// Package wholefile replaces a file by renaming, so that a reader never sees
// half of it and a failure leaves the old one.
package wholefile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Write replaces the regular file at path, behind any links, with one that all
// users may read. If approve is not nil, it first gets the name of the finished
// draft, and its error leaves path as it was.
func Write(path string, content []byte, approve func(draft string) error) error {
	draft, target, err := newDraft(path)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err = errors.Join(err, draft.Chmod(0o644), draft.Close()); err == nil && approve != nil {
		err = approve(draft.Name())
	}
	if err != nil {
		return err
	}
	return os.Rename(draft.Name(), target)
}

// Check reports what would keep Write from replacing path, and changes nothing.
func Check(path string) error {
	draft, _, err := newDraft(path)
	if err != nil {
		return err
	}
	return errors.Join(draft.Close(), os.Remove(draft.Name()))
}

func newDraft(path string) (draft *os.File, target string, err error) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if info, err := os.Lstat(path); path == "" || err == nil && !info.Mode().IsRegular() {
		return nil, "", fmt.Errorf("%q is not a regular file", path)
	}
	// The draft's name must not match a reader's pattern, such as *.json.
	if draft, err = os.CreateTemp(filepath.Dir(path), ".mica-*.tmp"); err != nil {
		return nil, "", fmt.Errorf("cannot write %q: %w", path, errors.Unwrap(err))
	}
	return draft, path, nil
}
