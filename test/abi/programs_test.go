//go:build abi

package abi

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// request returns the words of a program's comment `// name: ...`, which check.h describes.
func request(source, name string) []string {
	if m := regexp.MustCompile(`(?m)^// ` + name + `: (.*)$`).FindStringSubmatch(source); m != nil {
		return strings.Fields(m[1])
	}
	return nil
}

func TestPrograms(t *testing.T) {
	paths, err := filepath.Glob("../../cabi/testdata/*.c")
	if len(paths) == 0 {
		t.Fatalf("found no programs: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".c"), func(t *testing.T) {
			t.Parallel()
			source, compiler := read(t, path), mpichCC()
			switch header := strings.Join(request(source, "header"), " "); header {
			case "":
			case "mica":
				compiler = micaCC()
			default:
				t.Fatalf("the header %q is unknown; only mica can be asked for", header)
			}
			program := compile(t, compiler, path, "-Werror=implicit-function-declaration")
			expect(t, onMica().with("LD_TRACE_LOADED_OBJECTS=1", program).run(t), installed("lib/libmpi_abi.so.1"))
			for _, btl := range []string{"shm", "tcp"} {
				t.Run(btl, func(t *testing.T) {
					mpirun().with("--mca", "btl", "self,"+btl).with(request(source, "mpirun")...).with(program).run(t)
				})
			}
		})
	}
}
