//go:build long

package mpiio_test

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/mpi/mpiio"
)

// The test runs itself again in a mount namespace of its own, where it has a disk of 1 MiB.
func TestAFullDisk(t *testing.T) {
	const variable = "MPIIO_TEST_MOUNT_AT"
	dir := os.Getenv(variable)
	if dir == "" {
		again := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		again.Env = append(os.Environ(), variable+"="+t.TempDir())
		again.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
		if output, err := again.CombinedOutput(); errors.Is(err, syscall.EPERM) {
			t.Skip("a mount namespace needs root")
		} else if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=1m"); err != nil {
		t.Fatal(err)
	}
	run(t, 4, func(c *mpi.Comm) error {
		path := filepath.Join(dir, "a.npy")
		full := func(err error) error { return fails(err, "no space left on device", mpi.ErrIO, syscall.ENOSPC) }
		if err := errors.Join(save(c, path, number[int], 30, 30),
			full(save(c, path, number[int], 600, 600)), full(save(c, path, number[int], 1<<20)),
			loads(c, path, number[int], 30, 30), noDrafts(dir)); err != nil {
			return err
		}
		f, err := mpiio.Create(c, filepath.Join(dir, "file"))
		data := mpi.Slice(make([]byte, onRank(c, 2, 2<<20, 0)))
		return cmp.Or(err, full(errorOf(f.WriteAll(data))), f.Close())
	})
}
