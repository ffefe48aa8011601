//go:build long

package manual

import (
	"path/filepath"
	"testing"

	"github.com/mica-mpi/mica/test/internal/newcomer"
)

// rehearsedMake stands first on PATH. Most targets run these very tests, take
// minutes or install for the whole machine, so they are only planned.
const rehearsedMake = `#!/usr/bin/env bash
PATH=${PATH#*:}
case ${1-build} in
run | build | help) exec make "$@" ;;
*) exec make -n "$@" ;;
esac
`

func TestProgramsAndCommandsRun(t *testing.T) {
	a := newcomer.New(t)
	newcomer.WriteFile(t, filepath.Join(a.Bin, "make"), rehearsedMake)
	a.Shell(t, a.Checkout, `go install ./cmd/...; go build -o ~/app ./test/manual/testdata/app`)

	// The plugin's module sees Mica as any other module does.
	snippet := filepath.Join(a.Checkout, "examples", "plugin", "snippet")
	for _, b := range allBlocks(t) {
		if b.language != "sh" && b.packageName() == "" {
			continue
		}
		t.Run(b.place, func(t *testing.T) {
			a.Shell(t, a.Checkout, `git reset -q --hard; git clean -qffdx; cp ~/app .`)
			switch {
			case b.language == "sh":
				a.Shell(t, a.Checkout, b.text)
			case b.packageName() == "main":
				newcomer.WriteFile(t, filepath.Join(snippet, "main.go"), b.text)
				a.Shell(t, snippet, `go build; mpirun -n 4 --timeout 60 ./snippet`)
			default:
				newcomer.WriteFile(t, filepath.Join(snippet, "snippet_test.go"), b.text)
				a.Shell(t, snippet, `go test -vet=off -timeout 2m`)
			}
		})
	}
}
