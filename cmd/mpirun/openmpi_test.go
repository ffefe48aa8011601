package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// inTree returns a directory with these files, each executable.
func inTree(t *testing.T, files map[string]string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755); err != nil {
			t.Fatal(err)
		}
		writeFile(t, filepath.Join(dir, name), text, 0o755)
	}
	return dir
}

// commandIn takes a line of words, in which "·" stands for a space. Leading words
// such as A=b are variables.
func commandIn(t *testing.T, dir, line string) *exec.Cmd {
	words, env := strings.Fields(line), []string{"HOME=" + dir}
	for !strings.HasPrefix(words[0], "-") && strings.Contains(words[0], "=") {
		env, words = append(env, words[0]), words[1:]
	}
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, "·", " ")
	}
	cmd := command(t, words...)
	cmd.Dir, cmd.Env = dir, append(cmd.Env, env...)
	return cmd
}

const showRank = "#!/bin/sh\necho $OMPI_COMM_WORLD_RANK $TOL $MODE $OMPI_MCA_plm_rsh_args \"$@\"\n"

func TestLinesThatNeedOneMachine(t *testing.T) {
	dir := inTree(t, map[string]string{
		"app": showRank, "sub/other": showRank, "hosts": "localhost slots=3\n", "bare": "localhost\n",
		"appfile": "# two programs\n-np 1 -x TOL=1 ./app a#1 //b # c\n\n// next\n-np 1 ./app b\n", "tune": "-x TOL=tune -x MODE=tune",
		"prte/.prte/mca-params.conf": "rmaps_default_mapping_policy = ppr:3:node",
	})
	for line, want := range map[string]string{
		"-np 2 -H localhost:2 -map-by slot -mca plm_rsh_args -p·2222 ./app": "0 -p 2222|1 -p 2222",
		"--allow-run-as-root -np 1 -H localhost:4 -bind-to none -map-by slot -x TOL=2 -x PATH -mca pml ob1 -mca btl ^openib " +
			"-mca plm_rsh_args -q --prefix /opt/ompi app": "0 2 -q",
		"-machinefile hosts ./app":                        "0|1|2",
		"-hosts 127.0.0.1 -ppn 2 -genv TOL 5 ./app":       "0 5|1 5",
		"-n 1 -env TOL 1 ./app : -n 1 -genv MODE m ./app": "0 1 m|1 m",
		"--app appfile": "0 1 a#1 //b|1 1 b",
		"-n 1 -wdir sub ./other : -n 1 --path sub other x":                                      "0|1 x",
		"-n 1 -wdir sub printenv PWD":                                                           dir + "/sub",
		"-n 1 --mca mca_base_env_list TOL=3;MODE=fast -x TOL=4 ./app":                           "0 4 fast",
		"-n 1 --mca mca_base_env_list TOL=3 -am tune ./app":                                     "0 3 tune",
		"OMPI_MCA_orte_default_hostfile=hosts ./app":                                            "0|1|2",
		"OMPI_MCA_orte_default_hostfile=hosts -H localhost:1 ./app":                             "0",
		"OMPI_MCA_orte_set_default_slots=3 --hostfile bare ./app":                               "0|1|2",
		"PRTE_MCA_rmaps_default_mapping_policy=ppr:3:node ./app":                                "0|1|2",
		"PRTE_MCA_rmaps_default_mapping_policy=ppr:3:node -N 1 ./app":                           "0",
		"HOME=" + dir + "/prte ./app":                                                           "0|1|2",
		"HOME=" + dir + "/prte --mca rmaps_base_pernode 1 ./app":                                "0",
		"--mca orte_tag_output 1 --mca orte_xml_output 0 -n 1 ./app":                            "[1,0]<stdout>: 0",
		"--output rank --merge-stderr-to-stdout -n 1 sh -c echo·warned·>&2":                     "[0]<stdout>: warned",
		"--stdin 1 -n 2 sh -c read·x;echo·$PMI_RANK$x":                                          "0|1typed",
		"--stdin none -n 1 cat":                                                                 "",
		"--do-not-launch ./app":                                                                 "",
		"--rtos timeout=60,error-nonzero-status,donotlaunch ./app":                              "",
		"-n 2 -H localhost:9999 --bind-to :overload-allowed --output rank:raw ./app":            "[0]<stdout>: 0|[1]<stdout>: 1",
		"-n 1 --with-ft no --hetero-nodes --forward-signals SIGUSR1,usr2 --set-env TOL=6 ./app": "0 6",
		"-n 1 --initial-errhandler h printenv OMPI_MCA_mpi_initial_errhandler":                  "h",
		"PRTE_MCA_mapby=ppr:3:node PRTE_MCA_state_base_recoverable=0 ./app":                     "0|1|2",
		"-n 1 --with-ft ulfm printenv OMPI_MCA_mpi_ft_enable":                                   "true",
		"--prtemca rtos donotlaunch ./app":                                                      "",
		"-q -n 1 -x UNSET ./app":                                                                "0",
	} {
		cmd := commandIn(t, dir, line)
		cmd.Stdin = strings.NewReader("typed\n")
		got := finish(t, cmd)
		if got.stdout = sortedLines(got.stdout); got != (result{0, want, ""}) {
			t.Errorf("%s: got %+v, want %q", line, got, want)
		}
	}
}

func TestALauncherSettingThatCannotBeObeyedDrawsOneWarning(t *testing.T) {
	dir := inTree(t, map[string]string{"app": showRank, "workers": "job-worker-0.job slots=1\njob-worker-1.job slots=1\n"})
	for setting, says := range map[string]string{
		"orte_default_hostfile=workers":            "is another host",
		"prte_default_hostfile=missing":            "no such file",
		"rmaps_base_mapping_policy=dist:auto":      "not one of slot",
		"rmaps_default_mapping_policy=ppr:1:node":  "room for 1 of 2",
		"orte_abort_on_non_zero_status=0":          "always ends the job",
		"ess_base_forward_signals=SIGUSR1,SIGALRM": "passes on SIGUSR1",
		"state_base_error_non_zero_exit=0":         "always ends the job",
		"runtime_options=recoverable":              "always ends the job",
		"bindto=rack":                              "not one of none",
		"orte_fork_agent=valgrind":                 "before the program",
	} {
		got := finish(t, commandIn(t, dir, "OMPI_MCA_"+setting+" -n 2 ./app"))
		name, _, _ := strings.Cut(setting, "=")
		if got.status != 0 || sortedLines(got.stdout) != "0|1" || strings.Count(got.stderr, "\n") != 1 ||
			!strings.Contains(got.stderr, "warning: ignoring "+name) || !strings.Contains(got.stderr, says) {
			t.Errorf("%s: got %+v, want %q", setting, got, says)
		}
	}
}

func TestReportsAndOutputFiles(t *testing.T) {
	dir := inTree(t, map[string]string{"app": "#!/bin/sh\necho out$PMI_RANK; echo err$PMI_RANK >&2\n"})
	got := finish(t, commandIn(t, dir, "-H localhost:1 --display-map --display-allocation --report-bindings --tag-output --timestamp-output --output-filename logs ./app"))
	const stamp = `\[\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}\]`
	if !regexp.MustCompile(`^\S+: slots=1\n\S+: rank 0 \(./app\) is not bound\n`+stamp+`\[1,0\]<stdout>: out0\n$`).MatchString(got.stdout) ||
		!regexp.MustCompile(`^\[\S+\] Rank 0 is not bound\n`+stamp+`\[1,0\]<stderr>: err0\n$`).MatchString(got.stderr) {
		t.Errorf("got %+v", got)
	}
	if got := finish(t, commandIn(t, dir, "-n 11 --output file=run/a:b:NOCOPY ./app")); got != (result{}) {
		t.Errorf("got %+v", got)
	}
	for name, want := range map[string]string{
		"logs/1/rank.0/stdout": "out0\n", "logs/1/rank.0/stderr": "err0\n", "run/a:b.1.02.out": "out2\n", "run/a:b.1.10.err": "err10\n",
	} {
		if text, err := os.ReadFile(filepath.Join(dir, name)); string(text) != want {
			t.Errorf("%s holds %q, %v; want %q", name, text, err, want)
		}
	}
}

func TestReportPID(t *testing.T) {
	cmd := commandIn(t, t.TempDir(), "--report-pid pid -n 1 cat pid")
	if got := finish(t, cmd); got != (result{0, fmt.Sprintln(cmd.Process.Pid), ""}) {
		t.Errorf("got %+v, want %d", got, cmd.Process.Pid)
	}
}

func TestRanksReadTheSitesFileBesideMpirun(t *testing.T) {
	binary, err := os.ReadFile(self)
	if err != nil {
		t.Fatal(err)
	}
	dir := inTree(t, map[string]string{
		"site/bin/mpirun": string(binary), "site/etc/openmpi-mca-params.conf": "btl = site\ncoll = site\n-x A=site -x B=site",
		"app/bin/app": string(binary), "app/etc/openmpi-mca-params.conf": "coll = app\n-x B=app",
		"other/etc/openmpi-mca-params.conf": "coll = other",
	})
	const steps = " rank param=btl param=coll finalize"
	for line, want := range map[string]string{
		"-n 1 " + self + steps:                               "site []\nsite []\n",
		"-n 1 app/bin/app" + steps:                           "site []\napp []\n",
		"-n 1 env A=wrapper app/bin/app" + steps:             "site [B=app]\napp [B=app]\n",
		"-n 1 -x B=flag env app/bin/app" + steps:             "site []\napp []\n",
		"OPAL_PREFIX=" + dir + "/other -n 1 " + self + steps: "unset []\nother []\n",
	} {
		cmd := commandIn(t, dir, line)
		cmd.Path = filepath.Join(dir, "site/bin/mpirun")
		if got := finish(t, cmd); got != (result{0, want, ""}) {
			t.Errorf("%s: got %+v, want %q", line, got, want)
		}
	}
}
