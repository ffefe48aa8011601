//go:build abi

package abi

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/internal/mca"
)

const sumOnMica = "sum 6 on Mica"

// expectSum runs testdata/sum.c's program, which must find the library by itself.
func expectSum(t *testing.T, program string) {
	t.Helper()
	expect(t, command{"-u", "LD_LIBRARY_PATH", installed("bin/mpirun"), "-n", "4", program}.run(t), sumOnMica)
	if rpath, err := openELF(t, program).DynString(elf.DT_RPATH); rpath != nil || err != nil {
		t.Errorf("its RPATH is %q, which LD_LIBRARY_PATH cannot override: %v", rpath, err)
	}
}

func testdata(name string) string { return filepath.Join(repository, "test", "abi", "testdata", name) }

func TestWrappers(t *testing.T) {
	t.Parallel()
	strict := []string{"-Wall", "-Wextra", "-pedantic", "-Werror"}
	t.Run("mpicc, in two steps", func(t *testing.T) {
		object := filepath.Join(t.TempDir(), "sum.o")
		micaCC().with(strict...).with("-std=c89", "-c", "-o", object, testdata("sum.c")).run(t)
		expectSum(t, compile(t, micaCC(), object))
	})
	t.Run("mpicxx, by a link", func(t *testing.T) {
		link := filepath.Join(t.TempDir(), "mpic++")
		if err := os.Symlink(installed("bin/mpicxx"), link); err != nil {
			t.Fatal(err)
		}
		expectSum(t, compile(t, command{link, "-x", "c++"}.with(strict...), "testdata/sum.c"))
	})
	t.Run("a shell can run what -show prints", func(t *testing.T) {
		program := filepath.Join(t.TempDir(), "it's \"$HOME\" `id` \\*")
		command{"sh", "-c", micaCC().with("-show", "-o", program, testdata("sum.c")).run(t)}.run(t)
		expectSum(t, program)
	})
	t.Run("queries", func(t *testing.T) {
		include := `-I"` + installed("include") + `"`
		if got, want := (command{"MICA_CC=ccache gcc"}).with(micaCC()...).with("-show", "-c", "a.c").run(t), "ccache gcc "+include+" -c a.c\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		expect(t, micaCC().with("--showme:compile").run(t), include)
		expect(t, micaCC().with("--showme:link").run(t), "-lmpi_abi")
		expect(t, micaCC().with("--showme:version").run(t), "Mica "+mca.Version)
		micaCC().with("-v").run(t) // which must not link
	})
}

func TestProgramBuiltOnMicaLoadsOnMPICH(t *testing.T) {
	t.Parallel()
	onMPICH := command{"LD_LIBRARY_PATH=" + filepath.Join(mpich, "lib"), "LD_TRACE_LOADED_OBJECTS=1", "LD_WARN=1", "LD_BIND_NOW=1"}
	output := onMPICH.with(compile(t, micaCC(), "testdata/sum.c")).run(t)
	if !strings.Contains(output, filepath.Join(mpich, "lib", "libmpi_abi.so.1")) || strings.Contains(output, "undefined") {
		t.Errorf("the loader says:\n%s", output)
	}
}

func TestPkgConfig(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "sum")
	command{"PKG_CONFIG_PATH=" + installed("lib/pkgconfig"), "sh", "-c", `eval 'cc -o "$1" "$2"' "$(pkg-config --cflags --libs mica)"`, "sh", program, testdata("sum.c")}.run(t)
	expectSum(t, program)
}

func TestCMake(t *testing.T) {
	t.Parallel()
	build := t.TempDir()
	output := command{"cmake", "-S", testdata("cmake"), "-B", build, "-DMPI_HOME=" + prefix}.run(t)
	expect(t, output, "launcher: "+installed("bin/mpirun"))
	command{"cmake", "--build", build}.run(t)
	expectSum(t, filepath.Join(build, "sum_c"))
	expectSum(t, filepath.Join(build, "sum_cxx"))
}

func TestProfiler(t *testing.T) {
	t.Parallel()
	profiler := compile(t, micaCC(), "testdata/profiler.c", "-shared", "-fPIC")
	for name, program := range map[string]command{
		"linked":    {compile(t, mpichCC(), "testdata/sum.c", testdata("profiler.c"))},
		"preloaded": {"env", "LD_PRELOAD=" + profiler, compile(t, mpichCC(), "testdata/sum.c")},
	} {
		if output := mpirun().with(program...).run(t); strings.Count(output, "profiled 1 and 1\n") != 4 || !strings.Contains(output, sumOnMica) {
			t.Errorf("%s, it printed:\n%s", name, output)
		}
	}
}

func TestOwnComponents(t *testing.T) {
	t.Parallel()
	own := filepath.Join(t.TempDir(), `my "plugin's" prefix`)
	command{"make", "-C", repository, "install-abi", "DESTDIR=", "PREFIX=" + own, "ABI_MAIN=examples/plugin/cmd/libmpi_abi"}.run(t)
	program, trace := compile(t, command{filepath.Join(own, "bin", "mpicc")}, "testdata/sum.c"), filepath.Join(t.TempDir(), "trace.json")
	job := command{filepath.Join(own, "bin", "mpirun"), "-n", "4", "--mca", "btl", "self,unix", "--mca", "coll_trace_file", trace, program}
	expect(t, slices.Concat(command{"-u", "LD_LIBRARY_PATH"}, job).run(t), sumOnMica)
	if timeline := read(t, trace); strings.Count(timeline, `"allreduce"`) != 4 {
		t.Errorf("want an allreduce of each rank in:\n%s", timeline)
	}
	if output, err := onMica().with(job...).try(t); err == nil {
		t.Errorf("the usual library has the btl unix too:\n%s", output)
	}
}
