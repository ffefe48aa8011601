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
	c := &commandLine{}
	if defaultTimeout != "" {
		if err := setTimeout(c, []string{defaultTimeout}); err != nil {
			return nil, fmt.Errorf("MPIEXEC_TIMEOUT: %w", err)
		}
	}
	for {
		c.programs = append(c.programs, program{})
		var err error
		if args, err = c.parseFlags(args); err != nil || c.help || c.version {
			return c, err
		}
		if c.appFile != "" {
			if args, err = c.parseAppFile(args); err != nil {
				return nil, err
			}
		}
		end := slices.Index(args, ":")
		if end == 0 || len(args) == 0 {
			return nil, errors.New("no program to run, as in: mpirun -n 4 ./app (see mpirun --help)")
		}
		if end < 0 {
			c.current().args = args
			return c, nil
		}
		c.current().args, args = args[:end], args[end+1:]
	}
}

// parseAppFile goes on with the lines of the file, as if ":" joined them.
func (c *commandLine) parseAppFile(rest []string) ([]string, error) {
	if len(rest) > 0 || len(c.programs) > 1 {
		return nil, errors.New("--app: the file lists the programs, so the command line must not")
	}
	lines, err := readLines(c.appFile)
	if err != nil {
		return nil, fmt.Errorf("--app: %w", err)
	}
	for i, line := range lines {
		if i > 0 {
			rest = append(rest, ":")
		}
		rest = append(rest, strings.Fields(line.text)...)
	}
	c.appFile = ""
	return c.parseFlags(rest)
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
