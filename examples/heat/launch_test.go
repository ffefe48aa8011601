package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/internal/testjob"
)

// claimSize rewrites the header of a PNG file, and its checksum.
func claimSize(file []byte, side uint32) []byte {
	binary.BigEndian.PutUint32(file[16:], side)
	binary.BigEndian.PutUint32(file[20:], side)
	binary.BigEndian.PutUint32(file[29:], crc32.ChecksumIEEE(file[12:29]))
	return file
}

func TestProcesses(t *testing.T) {
	mpirun, heat := testjob.Build(t, "cmd/mpirun"), testjob.Build(t, "examples/heat")
	picture := image.NewNRGBA(image.Rect(0, 0, 53, 31))
	in, dir := writeNoise(t, picture), t.TempDir()
	out := filepath.Join(dir, "heat.png")
	launch := func(t *testing.T, ranks int, args ...string) testjob.Result {
		common := []string{"-n", fmt.Sprint(ranks), "--timeout", "60", heat, "--in", in, "--steps", fmt.Sprint(testSteps)}
		cmd := exec.Command(mpirun, append(common, args...)...)
		cmd.Dir = dir
		return testjob.Capture(t, cmd)
	}
	expect := func(t *testing.T, result testjob.Result, pattern string) {
		t.Helper()
		if result.Status != 0 || result.Stderr != "" || len(regexp.MustCompile(pattern).FindAllString(result.Stdout, -1)) != 1 {
			t.Fatalf("got %+v, want success and %q once", result, pattern)
		}
	}

	t.Run("the same bytes", func(t *testing.T) {
		var first []byte
		for _, btl := range []string{"shm", "tcp"} {
			if btl == "shm" && runtime.GOOS != "linux" {
				continue
			}
			for _, ranks := range []int{1, 2, 4, 7} {
				transports := "btl/self"
				if ranks > 1 {
					transports += ", btl/" + btl
				}
				expect(t, launch(t, ranks, "--mca", "btl", btl), `(?s)scatterv +coll/tuned.*`+transports+`\n.*step 12 of 12`)
				checkResult(t, out, picture)
				if first == nil {
					first = readFile(t, out)
				}
				if !bytes.Equal(readFile(t, out), first) {
					t.Errorf("%d ranks over %s wrote other bytes than one rank", ranks, btl)
				}
				if err := os.Remove(out); err != nil {
					t.Fatal(err)
				}
			}
		}
	})
	t.Run("without tuned", func(t *testing.T) {
		t.Setenv("OMPI_MCA_coll", "^tuned")
		expect(t, launch(t, 2, "--in="), `(?s)scatterv +coll/libnbc.* gatherv +coll/libnbc`)
		checkResult(t, out, sunflower())
	})
	t.Run("help", func(t *testing.T) { expect(t, launch(t, 3, "--help"), "Usage: heat") })

	for want, args := range map[string][]string{
		`cannot read "absent.png": no such file`: {"--in", "absent.png"},
		"not a PNG file":                         {"--in", writeFile(t, []byte("plain old text"))},
		"cannot read":                            {"--in", writeFile(t, readFile(t, in)[:200])},
		"100000 x 100000 pixels is more than":    {"--in", writeFile(t, claimSize(readFile(t, in), 100_000))},
		`cannot write "absent/out.png"`:          {"--out", "absent/out.png"},
		`cannot write ".": is a directory`:       {"--out", "."},
		`cannot write ""`:                        {"--out="},
		`invalid argument "-1" for "--steps"`:    {"--steps", "-1"},
		"unknown flag: --stpes":                  {"--stpes", "1"},
		`unexpected argument "in.png"`:           {"in.png"},
	} {
		t.Run(want, func(t *testing.T) {
			if err := os.WriteFile(out, []byte("precious"), 0o600); err != nil {
				t.Fatal(err)
			}
			result := launch(t, 3, args...)
			if result.Status != 1 || result.Stdout != "" || strings.Count(result.Stderr, "\n") != 1 || !strings.Contains(result.Stderr, want) {
				t.Errorf("got %+v, want status 1 and that one line", result)
			}
			if files, _ := os.ReadDir(dir); len(files) != 1 || string(readFile(t, out)) != "precious" {
				t.Errorf("the output or its directory changed: %v", files)
			}
		})
	}
}
