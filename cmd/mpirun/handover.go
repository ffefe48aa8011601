package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/mica-mpi/mica/internal/launch"
	"github.com/mica-mpi/mica/params"
)

// engine is a launcher for several machines, to which mpirun hands a job over.
type engine interface {
	name() engineName
	// reason says why the job is this engine's.
	reason() string
	// find returns the path of its executable.
	find() (string, error)
	// plan returns its command, up to the program, and the number of each program's ranks.
	plan(c *commandLine) (h handover, counts []int, err error)
}

type engineName string

const (
	srun  engineName = "srun"
	hydra engineName = "mpiexec.hydra"
)

// chooseEngine returns nil for a job that runs on this machine.
func chooseEngine(c *commandLine, settings []params.Description, environ []string) engine {
	hosts := namedHosts(c.layout, c.programs)
	if i := slices.IndexFunc(hosts, func(h host) bool { return !isThisMachine(h.name) }); i >= 0 {
		return hydraEngine{other: hosts[i], remoteShell: remoteShellOf(settings)}
	}
	a, ok := slurmAllocation(environ)
	if !ok || hosts != nil || c.layout.rankFile != "" {
		return nil
	}
	asked := *c // a parameter may ask to oversubscribe, too
	asked.warnings = nil
	asked.adopt(settings, func(*commandLine) error { return nil })
	asked.layout.acrossHosts = c.layout.acrossHosts // a site's default mapping moves no job that fits
	if asked.layout.oversubscribe == "yes" || a.fitsThisNode(&asked) {
		return nil
	}
	return a
}

// handover is the command of an engine. Both engines give their environment to the ranks.
type handover struct {
	path      string
	args, env []string
}

func (h *handover) flagIf(wanted bool, words ...string) {
	if wanted {
		h.args = append(h.args, words...)
	}
}

// roundUp returns how many units a positive duration takes.
func roundUp(d, unit time.Duration) int64 { return int64((d-1)/unit + 1) }

func planHandover(e engine, c *commandLine, settings []params.Description, models []launch.Rank, environ []string) (h handover, err error) {
	if f := c.unsupportedBy(e.name()); f != nil {
		return h, fmt.Errorf("%.200s cannot be carried over to %s, which starts this job because %s", c.askedBy[f], e.name(), e.reason())
	}
	c.adopt(settings, func(with *commandLine) error {
		if with.unsupportedBy(e.name()) != nil {
			return fmt.Errorf("it cannot be carried over to %s", e.name())
		}
		_, _, err := e.plan(with)
		return err
	})
	h, counts, err := e.plan(c)
	if err != nil {
		return h, err
	}
	if h.path, err = e.find(); err != nil {
		return h, err
	}
	command, env, err := rankCommand(models, counts)
	if err != nil {
		return h, err
	}
	if c.survives {
		command = slices.Concat([]string{"/bin/sh", "-c", hideDeath, "sh"}, command)
	}
	h.args = slices.Concat([]string{h.path}, h.args, command)
	h.env = lastOfEach(slices.Concat(environ, env, h.env))
	if err := c.reports.writePID(); err != nil {
		return h, fmt.Errorf("--report-pid: %w", err)
	}
	if c.reports.only {
		fmt.Println(shellWords(h.args...))
	}
	return h, nil
}

// hideDeath runs a rank, and turns its death by a signal into a message. Otherwise srun
// would fail at the end. The traps keep the signals that srun passes on from ending the shell.
const hideDeath = `trap : USR1 USR2; "$@"; s=$?; [ $s -gt 128 ] || exit $s; ` +
	`echo "mpirun: rank $PMI_RANK was killed by signal $((s - 128)); the job goes on without it" >&2`

// run replaces mpirun with the engine, which so takes its signals and gives its exit status.
func (h handover) run() (status int, err error) {
	return 0, fmt.Errorf("cannot start %s: %w", h.path, syscall.Exec(h.path, h.args, h.env))
}

// rankCommand returns the one command that every rank runs, and the variables that
// all of them get. With several programs, a shell picks by rank.
func rankCommand(models []launch.Rank, counts []int) (command, env []string, err error) {
	env = lastOfEach(models[0].Env)
	for _, model := range models[1:] {
		own := lastOfEach(model.Env)
		env = slices.DeleteFunc(env, func(variable string) bool { return !slices.Contains(own, variable) })
	}
	var script strings.Builder
	end := 0
	for i, model := range models {
		path := model.Path
		if !filepath.IsAbs(path) {
			dir, err := filepath.Abs(model.Dir)
			if err != nil {
				return nil, nil, err
			}
			path = dir + "/" + strings.TrimPrefix(path, "./") // cleaning would misread link/..
		}
		command = slices.Concat([]string{path}, model.Args[1:])
		if len(models) == 1 && model.Dir == "" {
			return command, env, nil
		}
		end += counts[i]
		fmt.Fprintf(&script, `if [ "$PMI_RANK" -lt %d ]; then `, end)
		if model.Dir != "" {
			script.WriteString(shellWords("cd", model.Dir) + "; ")
		}
		for _, variable := range lastOfEach(model.Env) {
			if !slices.Contains(env, variable) {
				script.WriteString(shellWords("export", variable) + "; ")
			}
		}
		script.WriteString("exec " + shellWords(command...) + "; fi; ")
	}
	return []string{"/bin/sh", "-ec", script.String() + "exit 1"}, env, nil
}

// lastOfEach drops the assignments that a later one overrides.
func lastOfEach(env []string) (kept []string) {
	seen := map[string]bool{}
	for _, variable := range slices.Backward(env) {
		if name, _, _ := strings.Cut(variable, "="); !seen[name] {
			seen[name], kept = true, append(kept, variable)
		}
	}
	slices.Reverse(kept)
	return kept
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWords writes words so that a POSIX shell reads them back unchanged.
func shellWords(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
