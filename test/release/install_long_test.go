//go:build long

package release

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/internal/mca"
	"github.com/mica-mpi/mica/test/internal/newcomer"
)

const program = `package main

import (
	"fmt"

	"github.com/mica-mpi/mica/mpi"
)

func main() {
	mpi.Main(func(world *mpi.Comm) error {
		sum, err := mpi.AllreduceValue(world, world.Rank()+1, mpi.Sum)
		fmt.Println("sum", sum)
		return err
	})
}
`

func expectJobOfFour(t *testing.T, output string) {
	t.Helper()
	if strings.Count(output, "sum 10\n") != 4 {
		t.Errorf("want \"sum 10\" from each of four ranks, got:\n%s", output)
	}
}

func expectCommands(t *testing.T, a *newcomer.Account, bin string) {
	t.Helper()
	for _, name := range []string{"mpirun", "ompi_info"} {
		if out := a.Shell(t, a.Home, `"$1" --version`, filepath.Join(bin, name)); !strings.Contains(out, mca.Version) {
			t.Errorf("%s --version printed %q, want %s", name, out, mca.Version)
		}
	}
	a.Shell(t, a.Home, `"$1/mpibench" --help`, bin)
}

func TestInstallFromOutsideTheCheckout(t *testing.T) {
	for _, source := range []string{"module zip", "git URL"} {
		t.Run(source, func(t *testing.T) {
			a := newcomer.New(t)
			if source == "git URL" {
				a.Env = append(a.Env, "GOPRIVATE="+newcomer.Module)
			}
			app := filepath.Join(a.Home, "app")
			newcomer.WriteFile(t, filepath.Join(app, "main.go"), program)
			a.Shell(t, app, `go mod init example.com/app; go get "$1/mpi"; go build`, newcomer.Module)
			_, err := os.Stat(filepath.Join(a.Home, "go", "pkg", "mod", "cache", "vcs"))
			if cloned := err == nil; cloned != (source == "git URL") {
				t.Errorf("go get cloned a repository: %v", cloned)
			}

			a.Shell(t, a.Home, `go install "$1/cmd/...@latest"`, newcomer.Module)
			expectCommands(t, a, a.Bin)
			expectJobOfFour(t, a.Shell(t, app, `~/go/bin/mpirun -n 4 ./app`))
			expectJobOfFour(t, a.Shell(t, app, `go get -tool "$1/cmd/mpirun"; go tool mpirun -n 4 ./app`, newcomer.Module))
		})
	}
}

func TestMakeInstall(t *testing.T) {
	a := newcomer.New(t)
	prefix, stage := filepath.Join(a.Home, "my mica's prefix"), filepath.Join(a.Home, "a stage")
	a.Shell(t, a.Checkout, `make install PREFIX="$1"; make install DESTDIR="$2"`, prefix, stage)
	expectCommands(t, a, filepath.Join(prefix, "bin"))
	expectCommands(t, a, filepath.Join(stage, "usr", "local", "bin"))

	newcomer.WriteFile(t, filepath.Join(a.Checkout, "app", "main.go"), program)
	expectJobOfFour(t, a.Shell(t, a.Checkout, `"$1/bin/mpirun" -n 4 go run ./app`, prefix))
}
