package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// standIn plays srun and Hydra. It prints its flags on standard error, and runs the ranks here in turn.
const standIn = `#!/bin/sh
flags=${0##*/}
while [ "${1#/}" = "$1" ] || [ "$last" = -launcher-exec ]; do
	[ "$last" = -n ] && size=$1
	flags="$flags $1" last=$1
	shift
done
echo $flags $MPIEXEC_TIMEOUT $HYDRA_LAUNCHER_EXTRA_ARGS >&2
rank=0
while [ $rank -lt $size ]; do
	PMI_RANK=$rank "$@" || exit
	rank=$((rank + 1))
done
`

// runWithStandIns puts the stand-ins first in PATH, so that no test can reach another machine.
func runWithStandIns(m *testing.M) int {
	dir, err := os.MkdirTemp("", "engines")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	for _, name := range bothEngines {
		if err := os.WriteFile(filepath.Join(dir, string(name)), []byte(standIn), 0o755); err != nil {
			panic(err)
		}
	}
	os.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return m.Run()
}

// Environments of Slurm, for three nodes of 2, 2 and 1 tasks.
const (
	inSalloc = "SLURM_JOB_ID=7 SLURM_JOB_NUM_NODES=3 SLURM_TASKS_PER_NODE=2(x2),1 SLURM_JOB_CPUS_PER_NODE=4(x3) "
	inBatch  = inSalloc + "SLURM_NODEID=0 SLURM_CPUS_ON_NODE=4 "
	inStep   = inBatch + "SLURM_STEP_NUM_TASKS=1 SLURM_TASKS_PER_NODE=1 "

	inRoomyBatch = inBatch + "SLURM_TASKS_PER_NODE=4(x3) "
)

func TestWhichEngineRuns(t *testing.T) {
	dir := inTree(t, map[string]string{
		"hosts": "a slots=2\nb slots=1 max_slots=2 user=me\n", "bare": "a\nb\na\n", "mixed": "far\nlocalhost\n", "agent": "",
	})
	own, _ := os.Hostname()
	srun := func(n int, more string) string {
		return fmt.Sprintf("srun --mpi=pmi2 -n %d --kill-on-bad-exit=1 --export=ALL --input=0 %s", n, more)
	}
	const hydra, here = "mpiexec.hydra -rmk user -genvall -hosts ", ""
	for line, want := range map[string]string{
		inBatch + "-n 2":                                        here,
		inBatch + "-n 3":                                        srun(3, ""),
		inBatch + "SLURM_NODEID=2 -n 2":                         srun(2, "--nodes=2"),
		inBatch + "-q":                                          srun(5, ""),
		inBatch + "-n 3 --with-ft ulfm":                         "srun --mpi=pmi2 -n 3 --kill-on-bad-exit=0 --no-kill --wait=0 --export=ALL --input=0",
		inBatch + "-n 6":                                        srun(6, "--overcommit"),
		inBatch + "-n 2 true : -n 1":                            srun(3, ""),
		inBatch + "-n 3 --oversubscribe":                        here,
		inBatch + "-n 3 --map-by :OVERSUBSCRIBE":                here,
		inBatch + "-n 3 --mca rmaps_base_oversubscribe 1":       here,
		inBatch + "-n 3 -H localhost":                           here,
		inBatch + "SLURM_JOB_NUM_NODES=1 -n 3":                  here,
		inBatch + "-n 2 --map-by node":                          srun(2, "--nodes=2 --distribution=cyclic"),
		inBatch + "-n 2 --mca mapby node":                       here,
		inBatch + "-N 1":                                        srun(3, "--nodes=3 --ntasks-per-node=1"),
		inBatch + "-N 1 -n 2":                                   srun(2, "--nodes=2 --ntasks-per-node=1"),
		inBatch + "--mca rmaps_ppr_n_pernode 1":                 srun(3, "--nodes=3 --ntasks-per-node=1"),
		inBatch + "--map-by node:PE=2 --bind-to core":           srun(5, "--distribution=cyclic --cpus-per-task=2 --cpu-bind=cores"),
		inBatch + "--tag-output --timeout 61":                   srun(5, "--label --time=2"),
		inBatch + "--stdin none":                                strings.Replace(srun(5, ""), "input=0", "input=none", 1),
		inSalloc + "-n 1":                                       srun(1, "--nodes=1"),
		inStep + "-q":                                           here,
		inStep + "-n 4":                                         here,
		inStep + "-n 5":                                         srun(5, "--overlap"),
		inStep + "SLURM_STEP_NUM_TASKS=5 SLURM_PTY_PORT=1 -n 5": srun(5, "--overlap"),

		"-H a:2,b:2":                           hydra + "a:2,b:2 -n 4",
		inBatch + "-H a:2,b:2":                 hydra + "a:2,b:2 -n 4",
		"-H a:2,b:2 -n 2":                      hydra + "a:2 -n 2",
		"-H a,b -n 5":                          hydra + "a:3,b:2 -n 5",
		"-H a:3,b:3 --map-by node":             hydra + "a:1,b:1 -n 6",
		"-H a:3,b:1 --bynode":                  hydra + "a:1,b:1,a:1 -n 4",
		"-H a,b -N 3":                          hydra + "a:3,b:3 -n 6",
		"-H localhost,me@192.0.2.1":            hydra + own + ":1,me@192.0.2.1:1 -n 2",
		"-H a:1 true : -H b:2 true : -n 1":     hydra + "a:1,b:2 -n 4",
		"--hostfile hosts":                     hydra + "a:2,me@b:1 -n 3",
		"--hostfile hosts -n 7":                hydra + "a:5,me@b:2 -n 7",
		"--hostfile bare":                      hydra + "a:2,b:1 -n 3",
		"--hostfile mixed -H localhost":        here,
		"-H a --bind-to package --tag-output":  hydra + "a:1 -n 1 -bind-to socket -prepend-rank",
		"-H a --cpus-per-proc 2 -launcher rsh": hydra + "a:1 -n 1 -launcher rsh -bind-to core:2",
		"MPIEXEC_TIMEOUT=1m -H a":              hydra + "a:1 -n 1 60",
		"-H a --mca plm_rsh_agent " + dir + "/agent·-q --mca plm_rsh_args -p·22": hydra + "a:1 -n 1 -launcher ssh -launcher-exec " + dir + "/agent -q -p 22",
	} {
		got := finish(t, commandIn(t, dir, line+" true"))
		if got.status != 0 || strings.TrimSpace(got.stderr) != strings.TrimSpace(want) {
			t.Errorf("%s: got %+v, want %q", line, got, want)
		}
	}
}

func TestVariablesTextAndStatusCarryOver(t *testing.T) {
	const text = `it's "$(echo no)" \ * %t, a=b;` + "\n`echo no`"
	dir := inTree(t, map[string]string{
		"site.conf":      "-x FILED=file\n",
		text + "/my app": "#!/bin/sh\nprintf '%s|' $PMI_RANK \"$OMPI_MCA_p\" \"$V\" $FILED \"${PWD##*/}\" \"$@\"\nexit $STATUS\n",
	})
	for _, engine := range []string{inBatch + "-q", "-H a,b"} {
		cmd := commandIn(t, dir, engine)
		cmd.Args = append(cmd.Args, "--tune", "site.conf", "--mca", "p", text, "-x", "V=first", "-n", "2", text+"/my app", "", text, ":",
			"-x", "V="+text, "-x", "STATUS=42", "--wdir", text, "-n", "1", "my app", "-n")
		got := finish(t, cmd)
		first := text + "|first|file|" + filepath.Base(dir) + "||" + text + "|"
		if want := "0|" + first + "1|" + first + "2|" + text + "|" + text + "|file|" + text + "|-n|"; got.status != 42 || got.stdout != want {
			t.Errorf("%s: got %+v, want %q", engine, got, want)
		}
	}
}

func TestWhatCannotBeCarriedOverIsRefused(t *testing.T) {
	dir := inTree(t, map[string]string{"port": "a port=2222\n", "capped": "a max_slots=1\n", "bin/true": "#!/bin/sh\n"})
	if err := os.Symlink(self, filepath.Join(dir, "bin", string(hydra))); err != nil {
		t.Fatal(err)
	}
	refusals := map[string]string{
		"PATH=" + dir + "/bin -H a":                `"a" is another host, so the job needs MPICH's launcher, but mpiexec.hydra is not in PATH; install MPICH`,
		inBatch + "PATH=" + dir + "/bin -n 3":      "srun must start this job",
		inBatch + "-n 6 --nooversubscribe":         "more than the allocation's 5 slots",
		inRoomyBatch + "--npersocket 1":            "--npersocket 1 cannot be carried over to srun",
		inBatch + "-n 4 -N 1":                      "room for 3 of 4",
		inBatch + "--bind-to l2cache":              "--bind-to l2cache cannot be carried over to srun",
		inBatch + "-launcher ssh":                  "-launcher ssh cannot be carried over to srun",
		"-H a --stdin none":                        "--stdin none cannot be carried over to mpiexec.hydra",
		"-H a --with-ft ulfm":                      "(--with-ft) cannot be carried over to mpiexec.hydra",
		"-H a -rf ranks":                           "-rf ranks cannot be carried over",
		"-H a:*":                                   "a:* cannot be carried over",
		"-f port":                                  "port:1: port= cannot be carried over",
		"-f capped -n 2":                           "max_slots",
		"-H a -n 2 --nooversubscribe":              "oversubscribing is forbidden",
		"-H a,b -N 1 -n 3":                         "room for 2 of the 3",
		"-H a:4096,b":                              "more than 4096 ranks",
		"-H a,-oProxyCommand=x":                    "is not a host name",
		"-H a;b":                                   "is not a host name",
		"-H [2001:db8::1]":                         "is not a host name",
		"-H a --mca plm_rsh_agent no-such-program": "plm_rsh_agent",
	}
	for flag := range strings.SplitSeq("--metrics-targets t.json|-s|--report-bindings|--display map|--map-by socket|--npersocket 1|--map-by seq|"+
		"--rank-by span|--cpu-set 0|--use-hwthread-cpus|--timestamp-output|--merge-stderr-to-stdout|--output-filename logs", "|") {
		refusals[inBatch+"-n 3 "+flag] = flag + " cannot be carried over to srun"
		refusals["-H a "+flag] = flag + " cannot be carried over to mpiexec.hydra"
	}
	for line, says := range refusals {
		got := finish(t, commandIn(t, dir, line+" true"))
		if got.status != statusUsage || !strings.Contains(got.stderr, says) || strings.Count(got.stderr, "\n") != 1 {
			t.Errorf("%s: got %+v, want %q", line, got, says)
		}
	}
}

func TestWarningsAboutEngines(t *testing.T) {
	dir := t.TempDir()
	for line, want := range map[string][]string{
		inStep + "SLURM_STEP_NUM_TASKS=3 -n 5":  {"mpirun: warning: srun started mpirun 3 times, and each runs a job of its own"},
		"OMPI_MCA_orte_timestamp_output=1 -H a": {"mpirun: warning: ignoring orte_timestamp_output", "mpiexec.hydra -rmk"},
	} {
		got := finish(t, commandIn(t, dir, line+" true"))
		if got.status != 0 || !slices.EqualFunc(slices.Collect(strings.Lines(got.stderr)), want, strings.HasPrefix) {
			t.Errorf("%s: got %+v, want %q", line, got, want)
		}
	}
}

func TestDoNotLaunchPrintsTheEnginesCommand(t *testing.T) {
	got := mpirun(t, "--do-not-launch", "-H", "a:2", "/bin/sh", "it's")
	if want := `/mpiexec.hydra -rmk user -genvall -hosts a:2 -n 2 /bin/sh 'it'\''s'` + "\n"; !strings.HasSuffix(got.stdout, want) || got.stderr != "" {
		t.Errorf("got %+v, want %q", got, want)
	}
}
