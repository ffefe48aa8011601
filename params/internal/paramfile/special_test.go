//go:build unix

package paramfile

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestSpecialFilesAreRefusedWithoutWaiting(t *testing.T) {
	dir := t.TempDir()
	fifo := filepath.Join(dir, "fifo")
	if err := unix.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{dir, fifo, "/dev/zero"} {
		wantRefusal(t, path, "regular file")
	}
	if entries, err := Read(os.DevNull); err != nil || len(entries) > 0 {
		t.Errorf("the null device reads as %v, %v; want nothing", entries, err)
	}
}
