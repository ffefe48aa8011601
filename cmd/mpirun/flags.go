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

// flag is a row of the table from which both the parser and the help derive.
// Open MPI's syntax is beyond the flag packages: long names with one dash, a
// flag with two values, and several programs.
type flag struct {
	names  []string // as the help shows them; one dash or two is accepted for each
	values []string // placeholders
	help   string
	apply  action
}

type action func(c *commandLine, values []string) error

func row(names, values, help string, apply action) flag {
	return flag{strings.Fields(names), strings.Fields(values), help, apply}
}

var flagGroups = []struct {
	title string
	flags []flag
}{
	{"Flags", []flag{
		row("-n -np -c", "N", "start N ranks (default: one for each core or slot)", setRanks),
		row("--mca", "NAME VALUE", "set a parameter; ompi_info --all lists them", setParameter),
		row("--tune", "FILE,...", "read parameters from files", addTuneFiles),
		row("-x", "VAR[=VALUE]", "set an environment variable; ranks inherit the rest anyway", setVariable),
		row("--wdir --wd", "DIR", "start the program in DIR", func(c *commandLine, v []string) error { c.current().dir = v[0]; return nil }),
		row("--path", "DIR:...", "look for the program there first", func(c *commandLine, v []string) error { c.current().searchPath = v[0]; return nil }),
		row("--app -configfile", "FILE", "read flags and programs from FILE, one program a line", func(c *commandLine, v []string) error { c.appFile = v[0]; return nil }),
		row("--timeout", "SECONDS", "report where each rank is, then end the job (also MPIEXEC_TIMEOUT)", setTimeout),
		row("--with-ft", "ulfm|no", "let the job outlive ranks that die: --mca mpi_ft_enable true", setFaultTolerance),
		row("--metrics-targets", "FILE", "write the ranks' metrics addresses for Prometheus's file_sd", func(c *commandLine, v []string) error { c.metricsTargets = v[0]; return nil }),
		row("--report-pid", "FILE", "write mpirun's process id to FILE; - is standard output and + standard error", func(c *commandLine, v []string) error { c.reports.pidFile = v[0]; return nil }),
		row("-q --quiet", "", "leave out mpirun's warnings", func(c *commandLine, _ []string) error { c.quiet = true; return nil }),
		row("-V --version", "", "print the version", func(c *commandLine, _ []string) error { c.version = true; return nil }),
		row("-h --help", "", "print this help", func(c *commandLine, _ []string) error { c.help = true; return nil }),
	}},
	{"Placement", []flag{
		row("-H --host -hosts", "HOST[:SLOTS],...", "the machines; Hydra starts the job if any is another", addHosts),
		row("--hostfile --machinefile", "FILE", "likewise, from lines of HOST [slots=N]", addHostFile),
		row("-launcher -bootstrap", "NAME", "how Hydra reaches them, such as ssh", func(c *commandLine, v []string) error { c.launcher = v[0]; return nil }),
		row("--bind-to", "WHAT", "bind each rank: "+bindChoices, setBinding),
		row("--map-by", "WHAT[:PE=N]", "spread the ranks by slot, node or hardware, or by ppr:N:WHAT", setMapping),
		row("--rank-by", "ORDER", "number the ranks by fill (default), or by slot or span to alternate", setRanking),
		row("--cpu-set --cpu-list", "LIST", "use only these cores, such as 0-3,8", setCoreList),
		row("--rankfile -rf", "FILE", "bind by lines of rank N=HOST slot=[PACKAGE:]CORES", setRankFile),
		row("--display", "WHAT,...", "print map, allocation or bindings", setDisplay),
		row("--do-not-launch", "", "start nothing; print the command of srun or Hydra, if either would run", func(c *commandLine, _ []string) error { c.reports.only = true; return nil }),
	}},
	{"Streams", []flag{
		row("--output", "HOW,...", outputChoices, setOutput),
		row("--tag-output", "", "start each line with [1,RANK]<stdout>: or [1,RANK]<stderr>:", as(setOutput, "tag")),
		row("--stdin", "RANK", "the rank that reads standard input (default 0), or none", setInput),
	}},
	{"Other spellings", []flag{
		row("-N -ppn --npernode", "N", "--map-by ppr:N:node", as(setMapping, "ppr:%s:node")),
		row("--pernode", "", "--map-by ppr:1:node", as(setMapping, "ppr:1:node")),
		row("--npersocket", "N", "--map-by ppr:N:package", as(setMapping, "ppr:%s:package")),
		row("--ppr", "N:WHAT", "--map-by ppr:N:WHAT", as(setMapping, "ppr:%s")),
		row("--byslot", "", "--map-by slot", as(setMapping, "slot")),
		row("--bynode", "", "--map-by node", as(setMapping, "node")),
		row("--bycore", "", "--map-by core", as(setMapping, "core")),
		row("--cpus-per-proc --cpus-per-rank", "N", "--map-by :PE=N", as(setMapping, ":pe=%s")),
		row("--use-hwthread-cpus", "", "--map-by :HWTCPUS, which counts hardware threads as cores", as(setMapping, ":hwtcpus")),
		row("--nooversubscribe", "", "--map-by :NOOVERSUBSCRIBE, which refuses more ranks than slots", as(setMapping, ":nooversubscribe")),
		row("--oversubscribe", "", "--map-by :OVERSUBSCRIBE, the default; in a Slurm allocation, stay on this node", as(setMapping, ":oversubscribe")),
		row("--bind-to-core", "", "--bind-to core", as(setBinding, "core")),
		row("--bind-to-socket", "", "--bind-to package", as(setBinding, "package")),
		row("--report-bindings", "", "--display bindings", as(setDisplay, "bindings")),
		row("--display-map --display-devel-map -v --verbose", "", "--display map", as(setDisplay, "map")),
		row("--display-allocation --display-devel-allocation", "", "--display allocation", as(setDisplay, "allocation")),
		row("--timestamp-output", "", "--output timestamp", as(setOutput, "timestamp")),
		row("--merge-stderr-to-stdout", "", "--output merge-stderr-to-stdout", as(setOutput, "merge")),
		row("--output-filename --output-directory", "DIR", "--output dir=DIR", setOutputDirectory),
		row("-f --default-hostfile", "FILE", "--hostfile FILE", addHostFile),
		row("-am --amca", "FILE,...", "--tune FILE,...", addTuneFiles),
		row("--omca --prtemca --pmixmca", "NAME VALUE", "--mca NAME VALUE", setParameter),
		row("--gmca --gomca --gpmixmca", "NAME VALUE", "--mca NAME VALUE, for every program", setCommonParameter),
		row("--forward-signals", "LIST", "--mca ess_base_forward_signals LIST", asParameter("ess_base_forward_signals", "%s")),
		row("--initial-errhandler", "NAME", "--mca mpi_initial_errhandler NAME", asParameter("mpi_initial_errhandler", "%s")),
		row("--memory-alloc-kinds", "LIST", "--mca mpi_memory_alloc_kinds LIST", asParameter("mpi_memory_alloc_kinds", "%s")),
		row("--display-comm --display-comm-finalize", "", "--mca ompi_display_comm 1", asParameter("ompi_display_comm", "1")),
		row("--runtime-options --rtos", "OPTION,...", "the flag of each name, such as timeout=60 or donotlaunch", setRuntimeOptions),
		row("--set-env", "VAR=VALUE", "-x VAR=VALUE", setVariable),
		row("-genv", "VAR VALUE", "-x VAR=VALUE, for every program", func(c *commandLine, v []string) error { return assign(&c.programs[0].env, v) }),
		row("-env", "VAR VALUE", "-x VAR=VALUE, for this program alone", func(c *commandLine, v []string) error { return assign(&c.current().ownEnv, v) }),
	}},
	{"Accepted, with nothing to do", []flag{
		row("--allow-run-as-root", "", "root is always allowed", nothingToDo),
		row("--report-state-on-timeout --get-stack-traces", "", "--timeout always reports", nothingToDo),
		row("-genvall -envall --fwd-environment", "", "ranks inherit every variable", nothingToDo),
		row("-genvlist -envlist", "VAR,...", "likewise", nothingToDo),
		row("--prefix --launch-agent --tmpdir", "PATH", "there are no daemons", nothingToDo),
		row("--max-vm-size --spawn-timeout", "N", "likewise", nothingToDo),
		row("--noprefix --no-app-prefix", "", "likewise", nothingToDo),
		row("--debug-daemons --debug-daemons-file", "", "likewise", nothingToDo),
		row("--leave-session-attached --show-progress --novm", "", "likewise", nothingToDo),
		row("--hetero-nodes --do-not-resolve", "", "mpirun neither probes nor resolves other machines", nothingToDo),
		row("-s --preload-binary", "", "this machine has the program; refused for others", func(c *commandLine, _ []string) error { c.preload = true; return nil }),
		row("--arch --personality --pset --gpu-support", "VALUE", "there is one kind of job", nothingToDo),
		row("--report-child-jobs-separately", "", "there are no child jobs", nothingToDo),
		row("--parsable --parseable", "", "reports have one form", nothingToDo),
		row("--stream-buffering", "MODE", "Go does not buffer standard output", nothingToDo),
		row("--disable-recovery", "", "no rank is ever restarted", nothingToDo),
		row("--max-restarts", "0", "likewise", onlyOff),
	}},
}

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
