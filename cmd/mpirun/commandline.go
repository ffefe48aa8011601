package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mica-mpi/mica/internal/launch"
)

// commandLine is what the user asked for.
type commandLine struct {
	programs       []program
	appFile        string
	tuneFiles      []string
	layout         layout
	streams        launch.Streams
	reports        reports
	timeout        time.Duration
	metricsTargets string
	launcher       string // how Hydra reaches other machines
	preload        bool
	survives       bool                // mpi_ft_enable is set; known only for a job that is handed over
	askedBy        map[*feature]string // the flag, as typed

	quiet, help, version bool
	warnings             []string
}

// program is one colon-separated part of the command line.
type program struct {
	ranks      int      // 0 if not given
	hosts      []host   // from --host
	env        []string // from -x and --mca; the first program's applies to all
	ownEnv     []string // from -env
	dir        string
	searchPath string
	args       []string
}

func (c *commandLine) current() *program { return &c.programs[len(c.programs)-1] }

func (c *commandLine) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(c.warnings, warning) {
		c.warnings = append(c.warnings, warning)
	}
}

func parseCommandLine(args []string, defaultTimeout string) (*commandLine, error) {
	c := &commandLine{programs: []program{{}}, askedBy: map[*feature]string{}}
	if defaultTimeout != "" {
		if err := setTimeout(c, []string{defaultTimeout}); err != nil {
			return nil, fmt.Errorf("MPIEXEC_TIMEOUT: %w", err)
		}
	}
	rest, err := c.parseFlags(args)
	switch {
	case err != nil || c.help || c.version:
		return c, err
	case c.appFile == "" || len(rest) > 0:
		return c, c.parsePrograms(rest)
	default:
		return c, c.parseAppFile()
	}
}

// parsePrograms takes the current program, whose flags have been parsed, and any
// that follow it after a colon.
func (c *commandLine) parsePrograms(args []string) (err error) {
	for !c.help && !c.version {
		end := slices.Index(args, ":")
		switch {
		case c.appFile != "":
			return errors.New("--app: the file lists the programs, so it must be alone on the command line")
		case end == 0 || len(args) == 0:
			return errors.New("no program to run, as in: mpirun -n 4 ./app (see mpirun --help)")
		case end < 0:
			c.current().args = args
			return nil
		}
		c.current().args = args[:end]
		c.programs = append(c.programs, program{})
		if args, err = c.parseFlags(args[end+1:]); err != nil {
			return err
		}
	}
	return nil
}

// parseAppFile goes on with the lines of the file, as if ":" joined them.
func (c *commandLine) parseAppFile() error {
	path := c.appFile
	c.appFile = ""
	lines, err := readLines(path, appComment)
	if err != nil {
		return fmt.Errorf("--app: %w", err)
	}
	if len(lines) == 0 {
		return fmt.Errorf("--app: %s lists no program", path)
	}
	for i, line := range lines {
		if i > 0 {
			c.programs = append(c.programs, program{})
		}
		rest, err := c.parseFlags(strings.Fields(line.text))
		if err == nil {
			err = c.parsePrograms(rest)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", line.source, err)
		}
	}
	return nil
}

// parseFlags applies the flags before a program and returns what follows them.
func (c *commandLine) parseFlags(args []string) (rest []string, err error) {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		if args[0] == "--" {
			return args[1:], nil
		}
		name, attached, hasAttached := strings.Cut(args[0], "=")
		args = args[1:]
		f := findFlag(name)
		if f == nil {
			return nil, explainUnknownFlag(name)
		}
		if hasAttached {
			if len(f.values) == 0 {
				return nil, fmt.Errorf("%s takes no value", name)
			}
			args = slices.Insert(slices.Clone(args), 0, attached)
		}
		if len(f.values) == 2 && len(args) > 0 { // NAME=VALUE in one word
			args = slices.Concat(strings.SplitN(args[0], "=", 2), args[1:])
		}
		if len(args) < len(f.values) {
			return nil, fmt.Errorf("%s must be followed by %s", name, strings.Join(f.values, " "))
		}
		// A parameter such as plm_rsh_args holds another program's flags.
		if len(f.values) == 2 && isFlag(args[1]) && !strings.HasSuffix(args[0], "_args") {
			return nil, fmt.Errorf("%s: %s has no value: the flag %s follows it", name, args[0], args[1])
		}
		if err := f.apply(c, args[:len(f.values)]); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		c.noteFeatures(slices.Concat([]string{name}, args[:len(f.values)]))
		args = args[len(f.values):]
	}
	return args, nil
}

func findFlag(name string) *flag {
	for _, group := range flagGroups {
		if i := slices.IndexFunc(group.flags, func(f flag) bool { return isSpelling(name, f.names) }); i >= 0 {
			return &group.flags[i]
		}
	}
	return nil
}

func isFlag(word string) bool {
	name, _, _ := strings.Cut(word, "=")
	return strings.HasPrefix(name, "-") && findFlag(name) != nil
}

func isSpelling(given string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return strings.TrimLeft(name, "-") == strings.TrimLeft(given, "-")
	})
}
