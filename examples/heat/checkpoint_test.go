package main

import (
	"bytes"
	"image"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/mpi/mpiio"
)

func runOn(ranks int, cfg config) error {
	return mpi.Run(ranks, func(world *mpi.Comm) error { return run(world, cfg, io.Discard) })
}

func TestRestartGivesTheBytesOfAnUnbrokenRun(t *testing.T) {
	for _, size := range []image.Point{{37, 23}, {2, 1}} {
		in, dir := writeNoise(t, image.NewGray(image.Rectangle{Max: size})), t.TempDir()
		unbroken := config{in: in, out: filepath.Join(dir, "a.png"), checkpoint: filepath.Join(dir, "a.npy"), steps: 9}
		out, saved := filepath.Join(dir, "b.png"), filepath.Join(dir, "b.npy")
		for i, cfg := range []config{
			unbroken,
			{in: in, out: out, checkpoint: saved, steps: 4},
			{restart: saved, out: out, checkpoint: saved, steps: 3},
			{restart: saved, out: out, checkpoint: saved, steps: 2},
		} {
			if err := runOn([]int{2, 6, 1, 5}[i], cfg); err != nil {
				t.Fatal(err)
			}
		}
		if !bytes.Equal(readFile(t, out), readFile(t, unbroken.out)) || !bytes.Equal(readFile(t, saved), readFile(t, unbroken.checkpoint)) {
			t.Errorf("three runs on a picture of %v differ from one", size)
		}
	}
}

func TestBadCheckpoints(t *testing.T) {
	dir := t.TempDir()
	out, line := filepath.Join(dir, "out.png"), filepath.Join(dir, "line.npy")
	if err := mpi.Run(1, func(c *mpi.Comm) error {
		return mpiio.SaveArray[float32](c, line, mpiio.Tile{Shape: []int{1}, Size: []int{1}, Start: []int{0}}, mpi.Slice([]float32{1}))
	}); err != nil {
		t.Fatal(err)
	}
	for want, cfg := range map[string]config{
		"shape [1] is not rows and columns": {out: out, restart: line},
		"not a .npy file":                   {out: out, restart: writeFile(t, []byte("some text"))},
		"cannot write":                      {out: out, checkpoint: filepath.Join(dir, "missing", "a.npy"), steps: 1 << 30},
	} {
		if err := runOn(2, cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
