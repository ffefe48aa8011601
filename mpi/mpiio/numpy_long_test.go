//go:build long

package mpiio_test

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

// The script checks Mica's files against NumPy's own, and writes each array in every layout.
const numpyScript = `
import glob, numpy as np
for path in glob.glob('*.mica'):
    dtype, *shape = path.split('.')[0].split('_')
    shape = tuple(map(int, shape))
    index = np.arange(int(np.prod(shape))).reshape(shape)
    want = np.asarray(index % 3 == 1 if dtype == 'bool' else index + 2j * index if 'complex' in dtype else index).astype(dtype)
    for got in np.load(path), np.load(path, mmap_mode='r' if want.size else None):
        assert got.dtype == want.dtype and got.shape == shape and (got == want).all(), path
    swapped = want.astype(want.dtype.newbyteorder())
    for i, (array, version) in enumerate([(want, None), (want.copy('F'), (2, 0)), (swapped, (3, 0)), (swapped.copy('F'), (1, 0))]):
        with open(f'{path}.{i}', 'wb') as file:
            np.lib.format.write_array(file, array, version)
for i, dtype in enumerate(['f2', 'U3', 'M8[s]', 'O', [('speed', 'f8')]]):
    np.save(str(i), np.zeros(4, dtype))
`

// A trial saves an array, or else loads NumPy's copies of it.
type trial func(c *mpi.Comm, dir string, saving bool) error

func trialOf[T comparable](dtype string, value func(int) T, shape ...int) trial {
	return func(c *mpi.Comm, dir string, saving bool) (err error) {
		name := dtype
		for _, size := range shape {
			name += fmt.Sprint("_", size)
		}
		path := filepath.Join(dir, name+".mica")
		if saving {
			return save(c, path, value, shape...)
		}
		for i := range 4 {
			err = errors.Join(err, loads(c, fmt.Sprint(path, ".", i), value, shape...))
		}
		return err
	}
}

func TestAgainstNumPy(t *testing.T) {
	const python = "/usr/bin/python3"
	if output, err := exec.Command(python, "-c", "import numpy").CombinedOutput(); err != nil {
		t.Fatalf("this test needs Debian's python3-numpy: %v\n%s", err, output)
	}
	trials := []trial{
		trialOf("bool", func(i int) bool { return i%3 == 1 }, 3, 5),
		trialOf("int8", number[int8], 4, 5), trialOf("int16", number[int16], 3, 4, 5), trialOf("int32", number[int32], 1000),
		trialOf("int64", number[int], 7, 1, 3), trialOf("uint8", number[uint8], 2, 9), trialOf("uint16", number[uint16], 9, 2),
		trialOf("uint32", number[uint32], 2, 3, 4, 5), trialOf("uint64", number[uint64], 1), trialOf("float32", number[float32], 3, 0),
		trialOf("float64", number[float64]), trialOf("float64", number[float64], 50, 60, 70),
		trialOf("float16", func(i int) mpi.Float16 { return mpi.ToFloat16(float32(i)) }, 6, 5),
		trialOf("complex64", func(i int) complex64 { return complex(float32(i), float32(2*i)) }, 5, 3),
		trialOf("complex128", func(i int) complex128 { return complex(float64(i), float64(2*i)) }, 2, 7),
	}
	dir := t.TempDir()
	tryAll := func(c *mpi.Comm, saving bool) (err error) {
		for _, try := range trials {
			err = errors.Join(err, try(c, dir, saving))
		}
		return err
	}
	run(t, 4, func(c *mpi.Comm) error { return tryAll(c, true) })
	script := exec.Command(python, "-c", numpyScript)
	script.Dir = dir
	if output, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	run(t, 6, func(c *mpi.Comm) error {
		err := tryAll(c, false)
		for i, name := range []string{"float16", "U3", "M8[s]", "|O", "speed"} {
			refusal := loads(c, filepath.Join(dir, fmt.Sprint(i, ".npy")), number[float64], 4)
			err = errors.Join(err, fails(refusal, name, mpi.ErrType))
		}
		return err
	})
}
