package pmi

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
)

// launchedWith makes this look like a new process with just these launcher variables.
func launchedWith(t *testing.T, variables string) {
	launcherTaken.Store(false)
	for name := range strings.FieldsSeq("PMI_FD PMI_PORT PMI_ID PMI_RANK PMI_SIZE OMPI_COMM_WORLD_SIZE SLURM_STEP_NUM_TASKS FLUX_JOB_SIZE PMIX_RANK") {
		t.Setenv(name, "")
	}
	for variable := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

func TestNoLauncher(t *testing.T) {
	for _, variables := range []string{"", "SLURM_NTASKS=4 SLURM_PROCID=0", "OMPI_COMM_WORLD_SIZE=1 PMIX_RANK=0", "SLURM_STEP_NUM_TASKS=1"} {
		launchedWith(t, variables)
		for range 2 {
			if c, err := Connect(patience); c != nil || err != nil {
				t.Errorf("%s: got %v, %v", variables, c, err)
			}
		}
	}
}

func TestLaunchersWithoutPMIAreRefused(t *testing.T) {
	for _, variable := range []string{"OMPI_COMM_WORLD_SIZE=2", "SLURM_STEP_NUM_TASKS=4", "PMI_SIZE=2", "FLUX_JOB_SIZE=3", "PMIX_RANK=0"} {
		launchedWith(t, variable)
		_, err := Connect(patience)
		for _, want := range []string{variable, "srun --mpi=pmi2", "mpi_singleton=true"} {
			if !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("error %q lacks %q", err, want)
			}
		}
	}
}

func TestADescriptorThatIsNoSocketIsLeftOpen(t *testing.T) {
	file, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	launchedWith(t, fmt.Sprintf("PMI_FD=%d PMI_RANK=0 PMI_SIZE=2", file.Fd()))
	if _, err := Connect(patience); !strings.Contains(fmt.Sprint(err), "is not a socket") {
		t.Errorf("Connect: %v", err)
	}
	if err := file.Close(); err != nil {
		t.Error(err)
	}
}

func TestHydraPortAndSecondConnect(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	replies := map[string]string{
		"cmd=initack pmiid=5":                     "cmd=initack\ncmd=set size=7\ncmd=set rank=5\ncmd=set debug=0",
		"cmd=init pmi_version=1 pmi_subversion=1": "cmd=response_to_init pmi_version=1 pmi_subversion=2 rc=0",
		"cmd=get_my_kvsname":                      "cmd=my_kvsname kvsname=kvs_1_0",
		"cmd=barrier_in":                          "cmd=barrier_out tag=0",
		"cmd=finalize":                            "cmd=finalize_ack",
	}
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			fmt.Fprintln(conn, replies[lines.Text()])
		}
	}()
	launchedWith(t, "PMI_ID=5 PMI_PORT="+listener.Addr().String())
	c, err := Connect(patience)
	if err != nil {
		t.Fatal(err)
	}
	if c.Rank() != 5 || c.Size() != 7 || os.Getenv("PMI_PORT") != "" {
		t.Errorf("rank %d of %d, PMI_PORT=%q", c.Rank(), c.Size(), os.Getenv("PMI_PORT"))
	}
	c.NoteLost(2) // Hydra would end the job on seeing it, and this mock would answer out of turn
	if err := c.Barrier(patience); err != nil {
		t.Error(err)
	}
	if err := c.Finalize(); err != nil {
		t.Error(err)
	}
	if _, err := Connect(patience); !strings.Contains(fmt.Sprint(err), "already joined") {
		t.Errorf("second Connect: %v", err)
	}
}
