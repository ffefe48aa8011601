package main

import (
	"cmp"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/internal/envvar"
	"github.com/mica-mpi/mica/internal/launch"
	"github.com/mica-mpi/mica/params"
)

// prepare returns a rank of p and the parameters that it will have. Env is what
// the flags add to environ.
func prepare(p program, environ, env []string) (rank launch.Rank, set *params.Set, err error) {
	rank.Args = p.args
	if p.dir != "" {
		leave, err := enter(p.dir)
		if err != nil {
			return rank, nil, fmt.Errorf("--wdir: %w", err)
		}
		defer leave()
		if rank.Dir, err = os.Getwd(); err != nil {
			return rank, nil, fmt.Errorf("--wdir: %w", err)
		}
		env = append([]string{"PWD=" + rank.Dir}, env...)
	}
	if rank.Path, err = findProgram(p.args[0], p.searchPath); err != nil {
		return rank, nil, fmt.Errorf("cannot start %q: %w", p.args[0], err)
	}

	// An empty value hides what an enclosing job has set.
	view := slices.Concat(environ, env, []string{envvar.Exported + "="})
	prefix := ""
	if envvar.Get(view, "OPAL_PREFIX") == "" {
		prefix = ownPrefix()
		view = append(view, "OPAL_PREFIX="+programPrefix(rank.Path))
	}
	if set, err = params.Load(params.Sources{Environ: append(view, envvar.LauncherPrefix+"="+prefix)}); err != nil {
		return rank, nil, err
	}
	exported := set.Exports()
	for _, variable := range env {
		if name, _, _ := strings.Cut(variable, "="); !strings.HasPrefix(name, envvar.ParameterPrefix) {
			exported = append(exported, name)
		}
	}
	rank.Env = slices.Concat(set.Exports(), env, []string{envvar.LauncherPrefix + "=" + prefix, envvar.Exported + "=" + strings.Join(exported, "\n")})
	return rank, set, nil
}

// enter changes directory, so that relative paths mean what they will to the rank.
func enter(dir string) (leave func(), err error) {
	start, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	return func() { _ = os.Chdir(start) }, os.Chdir(dir) // going back fails only if start has been removed
}

// ownPrefix returns the parent of mpirun's directory.
func ownPrefix() string {
	self, err := os.Executable()
	if err != nil {
		return ""
	}
	return filepath.Dir(filepath.Dir(self))
}

// programPrefix returns where a rank will look for files of its own, or "" if that
// is unknown because the program is only a wrapper.
func programPrefix(path string) string {
	path, err := filepath.EvalSymlinks(path)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	prefix := filepath.Dir(filepath.Dir(path))
	if err != nil || len(existing(filepath.Join(prefix, "etc"))) == 0 || filepath.Base(path) == "go" {
		return ""
	}
	if _, err := buildinfo.ReadFile(path); err != nil {
		return ""
	}
	return prefix
}

// findProgram looks in searchPath, in PATH and then, as Open MPI does, in the current directory.
func findProgram(name, searchPath string) (string, error) {
	candidates := []string{name}
	if !strings.Contains(name, "/") {
		candidates = nil
		for _, dir := range filepath.SplitList(searchPath) {
			candidates = append(candidates, cmp.Or(dir, ".")+"/"+name)
		}
		candidates = append(candidates, name, "./"+name)
	}
	var err error
	for _, candidate := range candidates {
		var path string
		if path, err = exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	if errors.Is(err, fs.ErrNotExist) || name == "" {
		return "", errNotFound
	}
	return "", errNotExecutable
}
