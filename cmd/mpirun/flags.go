package main

import (
	"strings"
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
