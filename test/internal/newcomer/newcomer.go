// Package newcomer gives a test the account of somebody who has Go, git and
// make, and has never used Mica. To that account, the work tree is Mica's
// latest release. The Go and git commands get it from local files, and cannot
// reach the network.
package newcomer

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mica-mpi/mica/internal/mca"
)

// Module is Mica's module path.
const Module = "github.com/mica-mpi/mica"

const (
	release = "v" + mca.Version
	timeout = 5 * time.Minute
)

// Account is a home directory and an environment.
type Account struct {
	Home     string
	Checkout string // a git repository that holds a copy of the work tree
	Bin      string // first on PATH, and where go install writes
	Env      []string
}

// New returns an account that gets Mica as a module zip from a proxy, and its
// dependencies from the module cache of whoever runs the test.
func New(t *testing.T) *Account {
	t.Helper()
	developer := &Account{Env: os.Environ()}
	goEnv := func(name string) string { return strings.TrimSpace(developer.Shell(t, ".", "go env "+name)) }
	root := filepath.Dir(goEnv("GOMOD"))
	developer.Shell(t, root, "go mod download && go mod graph")

	home := t.TempDir()
	a := &Account{Home: home, Checkout: filepath.Join(home, "my checkout"), Bin: filepath.Join(home, "go", "bin")}
	proxy := filepath.Join(home, "proxy")
	a.Env = []string{
		"HOME=" + home,
		"TMPDIR=" + os.TempDir(),
		"PATH=" + a.Bin + ":" + os.Getenv("PATH"),
		"CGO_ENABLED=0",
		"GOCACHE=" + goEnv("GOCACHE"),
		"GOFLAGS=-trimpath -modcacherw", // Trimmed builds share the cache, wherever their sources lie.
		"GOPROXY=" + fileURL(proxy) + "," + fileURL(filepath.Join(goEnv("GOMODCACHE"), "cache", "download")),
		"GOSUMDB=off",
		"GOTOOLCHAIN=local",
		"GIT_ALLOW_PROTOCOL=file",
	}
	// Telemetry would outlive a command, and write to a home that is being removed.
	a.Shell(t, home, "go telemetry off")
	developer.Shell(t, root, `git ls-files -z --cached --others --exclude-standard |
		while IFS= read -rd '' file; do if [[ -e $file ]]; then printf '%s\0' "$file"; fi; done |
		tar -cf - --null -T - | (mkdir "$1" && tar -xf - -C "$1")`, a.Checkout)
	a.Shell(t, a.Checkout, `git init -q -b main && git add -A
		git -c user.name=test -c user.email=test@localhost -c gc.auto=0 commit -qm Release && git tag "$1"
		ln -s "$PWD" ~/origin && ln -s "$PWD" ~/origin.git
		git config --global "url.$2.insteadOf" "https://$3"`, release, fileURL(filepath.Join(home, "origin")), Module)

	// The archive lacks nested modules, as every module zip does.
	a.Shell(t, a.Checkout, `versions=$1/$2/@v && mkdir -p "$versions"
		nested=$(git ls-files '*/go.mod' | sed 's|^|:!|; s|/go.mod$||')
		git archive --format=zip --prefix="$2@$3/" -o "$versions/$3.zip" HEAD . $nested
		cp go.mod "$versions/$3.mod"
		echo "{\"Version\": \"$3\"}" > "$versions/$3.info"
		echo "$3" > "$versions/list"`, proxy, Module, release)
	return a
}

func fileURL(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

// Shell runs a bash script in dir and returns its output. It ends the test if
// any command of the script fails. Nothing that the script starts outlives it.
func (a *Account) Shell(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", append([]string{"-e", "-c", script, "bash"}, args...)...)
	cmd.Dir, cmd.Env = dir, a.Env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	if cmd.Process != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // Usually the group is empty already.
	}
	if err != nil {
		t.Fatalf("%s\n%v:\n%s", script, err, out)
	}
	return string(out)
}

// WriteFile writes an executable file, and the directories above it.
func WriteFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
}
