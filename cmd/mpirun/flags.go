package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mica-mpi/mica/internal/launch"
)

// commandLine is what the user asked for.
type commandLine struct {
	programs       []program
	tuneFiles      []string
	bindTo         string // a key of bindLevels, or empty for none
	tagOutput      bool
	timeout        time.Duration
	metricsTargets string
	help, version  bool
}

// program is one colon-separated part of the command line.
type program struct {
	ranks int      // 0 if not given
	env   []string // from -x and --mca
	args  []string
}

func (c *commandLine) current() *program { return &c.programs[len(c.programs)-1] }

// flag is a row of the table from which both the parser and the help derive.
// Open MPI's syntax is beyond the flag packages: long names with one dash, a
// flag with two values, and several programs.
type flag struct {
	names  []string // as the help shows them; one dash or two is accepted for each
	values []string // placeholders
	help   string
	apply  func(c *commandLine, values []string) error
}

var flags = []flag{
	{[]string{"-n", "-np"}, []string{"N"}, "start N ranks (default: one for each core)", setRanks},
	{[]string{"--mca"}, []string{"NAME", "VALUE"}, "set a parameter; ompi_info --all lists them", setParameter},
	{[]string{"--tune"}, []string{"FILE,..."}, "read parameters from files", addTuneFiles},
	{[]string{"-x"}, []string{"VAR[=VALUE]"}, "set an environment variable; ranks inherit the rest anyway", setVariable},
	{[]string{"--bind-to"}, []string{"WHAT"}, "bind each rank: " + bindChoices, setBinding},
	{[]string{"--tag-output"}, nil, "start each line with [1,RANK]<stdout>: or [1,RANK]<stderr>:",
		func(c *commandLine, _ []string) error { c.tagOutput = true; return nil }},
	{[]string{"--timeout"}, []string{"SECONDS"}, "report where each rank is, then end the job (also MPIEXEC_TIMEOUT)", setTimeout},
	{[]string{"--metrics-targets"}, []string{"FILE"}, "write the ranks' metrics addresses for Prometheus's file_sd",
		func(c *commandLine, v []string) error { c.metricsTargets = v[0]; return nil }},
	{[]string{"--oversubscribe"}, nil, "accepted; more ranks than cores are always allowed", alwaysAllowed},
	{[]string{"--allow-run-as-root"}, nil, "accepted; root is always allowed", alwaysAllowed},
	{[]string{"-V", "--version"}, nil, "print the version",
		func(c *commandLine, _ []string) error { c.version = true; return nil }},
	{[]string{"-h", "--help"}, nil, "print this help",
		func(c *commandLine, _ []string) error { c.help = true; return nil }},
}

const bindChoices = "none (default), hwthread, core, numa, package or socket"

var bindLevels = map[string]launch.Level{
	"hwthread": launch.HardwareThread,
	"core":     launch.Core,
	"numa":     launch.NUMANode,
	"package":  launch.Package,
	"socket":   launch.Package,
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

// parseFlags applies the flags before a program and returns what follows them.
func (c *commandLine) parseFlags(args []string) (rest []string, err error) {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		if args[0] == "--" {
			return args[1:], nil
		}
		name, attached, hasAttached := strings.Cut(args[0], "=")
		args = args[1:]
		i := slices.IndexFunc(flags, func(f flag) bool { return isSpelling(name, f.names) })
		if i < 0 {
			return nil, explainUnknownFlag(name)
		}
		f := flags[i]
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
		if err := f.apply(c, args[:len(f.values)]); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		args = args[len(f.values):]
	}
	return args, nil
}

func isSpelling(given string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return strings.TrimLeft(name, "-") == strings.TrimLeft(given, "-")
	})
}

func alwaysAllowed(*commandLine, []string) error { return nil }

func setRanks(c *commandLine, values []string) error {
	n, err := strconv.Atoi(values[0])
	if err != nil || n < 1 || n > launch.MaxRanks {
		return fmt.Errorf("%q is not a number of ranks from 1 to %d", values[0], launch.MaxRanks)
	}
	c.current().ranks = n
	return nil
}

var looksLikeFlag = regexp.MustCompile(`^--?[A-Za-z]`)

func setParameter(c *commandLine, values []string) error {
	name, value := values[0], values[1]
	if name == "" || strings.HasPrefix(name, "-") {
		return fmt.Errorf("%q is not a parameter's name", name)
	}
	if looksLikeFlag.MatchString(value) {
		return fmt.Errorf("%s has no value: the flag %s follows it", name, value)
	}
	c.current().env = append(c.current().env, parameterPrefix+name+"="+value)
	return nil
}

func setVariable(c *commandLine, values []string) error {
	name, _, hasValue := strings.Cut(values[0], "=")
	switch {
	case name == "":
		return fmt.Errorf("%q names no variable", values[0])
	case hasValue:
		c.current().env = append(c.current().env, values[0])
	default:
		if _, set := os.LookupEnv(name); !set {
			fmt.Fprintf(os.Stderr, "mpirun: warning: -x %q forwards a variable that is not set\n", name)
		}
	}
	return nil
}

func addTuneFiles(c *commandLine, values []string) error {
	c.tuneFiles = append(c.tuneFiles, strings.Split(values[0], ",")...)
	return nil
}

func setBinding(c *commandLine, values []string) error {
	// Ranks may always share hardware, so that qualifier asks for nothing more.
	what := strings.TrimSuffix(strings.ToLower(values[0]), ":overload-allowed")
	if what == "none" {
		what = ""
	} else if _, known := bindLevels[what]; !known {
		return fmt.Errorf("%q is not one of %s", values[0], bindChoices)
	}
	c.bindTo = what
	return nil
}

func setTimeout(c *commandLine, values []string) error {
	text := values[0]
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout < 0 {
		return fmt.Errorf("%q is not a number of seconds, or a duration such as 5m (0 means no limit)", values[0])
	}
	c.timeout = timeout
	return nil
}
