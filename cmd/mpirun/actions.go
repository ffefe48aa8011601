package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/mica-mpi/mica/internal/envvar"
	"github.com/mica-mpi/mica/internal/launch"
)

// as returns the action of a flag that stands for another with the value pattern,
// in which %s is its own value.
func as(apply action, pattern string) action {
	return func(c *commandLine, values []string) error {
		return apply(c, []string{strings.Replace(pattern, "%s", strings.Join(values, ""), 1)})
	}
}

// asParameter returns the action of a flag that stands for a parameter, which is
// then obeyed or draws a warning like any other.
func asParameter(name, pattern string) action {
	return as(func(c *commandLine, v []string) error { return setCommonParameter(c, []string{name, v[0]}) }, pattern)
}

func setFaultTolerance(c *commandLine, values []string) error {
	switch value := strings.ToLower(values[0]); {
	case isOff(value):
		return nil
	case value == "ulfm", value == "mpi", value == "yes", value == "true", value == "1":
		return setCommonParameter(c, []string{"mpi_ft_enable", "true"})
	}
	return fmt.Errorf("%q is neither ulfm nor no", values[0])
}

func onlyOff(_ *commandLine, values []string) error {
	if !isOff(values[0]) {
		return fmt.Errorf("%q is not supported by Mica's mpirun: %s", values[0], noRecovery)
	}
	return nil
}

func nothingToDo(*commandLine, []string) error { return nil }

func parseCount(text, what string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > launch.MaxRanks {
		return 0, fmt.Errorf("%q is not a number of %s from 1 to %d", text, what, launch.MaxRanks)
	}
	return n, nil
}

// parseSlots allows more slots than ranks: a large number is a way to say "no limit".
func parseSlots(text string) (int, error) {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%.40q is not a number of slots from 1 to %d", text, math.MaxInt32)
	}
	return int(n), nil
}

func setRanks(c *commandLine, values []string) (err error) {
	c.current().ranks, err = parseCount(values[0], "ranks")
	return err
}

func setParameter(c *commandLine, values []string) error {
	return assignParameter(&c.current().env, values)
}

func setCommonParameter(c *commandLine, values []string) error {
	return assignParameter(&c.programs[0].env, values)
}

func assignParameter(env *[]string, values []string) error {
	if values[0] == "" || strings.HasPrefix(values[0], "-") {
		return fmt.Errorf("%q is not a parameter's name", values[0])
	}
	return assign(env, []string{envvar.ParameterPrefix + values[0], values[1]})
}

func assign(env *[]string, values []string) error {
	if values[0] == "" {
		return errors.New("the variable has no name")
	}
	*env = append(*env, values[0]+"="+values[1])
	return nil
}

func setVariable(c *commandLine, values []string) error {
	name, _, hasValue := strings.Cut(values[0], "=")
	switch _, isSet := os.LookupEnv(name); {
	case name == "":
		return fmt.Errorf("%q names no variable", values[0])
	case hasValue:
		c.current().env = append(c.current().env, values[0])
	case !isSet && !strings.HasSuffix(name, "*"):
		c.warnf("-x %q forwards a variable that is not set", name)
	}
	return nil
}

func addTuneFiles(c *commandLine, values []string) error {
	c.tuneFiles = append(c.tuneFiles, strings.Split(values[0], ",")...)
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

func setRuntimeOptions(c *commandLine, values []string) error {
	for option := range strings.SplitSeq(values[0], ",") {
		name, value, _ := strings.Cut(strings.ToLower(option), "=")
		switch name {
		case "timeout":
			if err := setTimeout(c, []string{value}); err != nil {
				return err
			}
		case "donotlaunch":
			c.reports.only = !isOff(value)
		case "report-state-on-timeout", "get-stack-traces", "spawn-timeout", "show-progress", "fwd-environment", "aggregate-help":
		case "error-nonzero-status", "recoverable", "continuous", "autorestart", "max-restarts", "notifyerrors":
			if isOff(value) == (name == "error-nonzero-status") {
				return fmt.Errorf("%q is not supported by Mica's mpirun: %s", option, noRecovery)
			}
		default:
			return fmt.Errorf("%q is not supported by Mica's mpirun, which obeys timeout=SECONDS and donotlaunch", option)
		}
	}
	return nil
}

const outputChoices = "tag, rank, timestamp, merge-stderr-to-stdout, dir=DIR[:nocopy] or file=PREFIX[:nocopy]"

func setOutput(c *commandLine, values []string) error {
	s := &c.streams
	for directive := range strings.SplitSeq(values[0], ",") {
		word, path, _ := strings.Cut(cutOutputQualifiers(s, directive), "=")
		switch word = strings.ToLower(word); {
		case word == "tag" || word == "tag-detailed" || word == "tag-fullname":
			s.Tag = true
		case word == "rank":
			s.TagRank = true
		case word == "timestamp":
			s.Timestamp = true
		case word == "merge" || word == "merge-stderr-to-stdout":
			s.MergeStderr = true
		case (word == "dir" || word == "directory") && path != "":
			s.Directory = path
		case (word == "file" || word == "filename") && path != "":
			s.FilePrefix = path
		default:
			return fmt.Errorf("%q is not one of %s", directive, outputChoices)
		}
	}
	return nil
}

func setOutputDirectory(c *commandLine, values []string) error {
	c.streams.Directory = cmp.Or(cutOutputQualifiers(&c.streams, values[0]), ".")
	return nil
}

// cutOutputQualifiers leaves any other colon alone, since a path may hold one.
func cutOutputQualifiers(s *launch.Streams, text string) string {
	for colon := strings.LastIndex(text, ":"); colon >= 0; colon = strings.LastIndex(text, ":") {
		switch strings.ToLower(text[colon+1:]) {
		case "nocopy":
			s.FilesOnly = true
		case "copy":
			s.FilesOnly = false
		case "raw": // lines are always forwarded whole
		default:
			return text
		}
		text = text[:colon]
	}
	return text
}

func setInput(c *commandLine, values []string) error {
	rank, err := strconv.Atoi(values[0])
	switch {
	case strings.EqualFold(values[0], "none"):
		rank = launch.NoRank
	case err != nil || rank < 0:
		return fmt.Errorf("%q is neither a rank nor none; only one rank can read standard input", values[0])
	}
	c.streams.InputRank = rank
	return nil
}
