package rendezvous

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/secretconn"
	"github.com/mica-mpi/mica/params"
)

// SetOnly leaves these, given as NAME=VALUE, the only variables that tell of a job.
func SetOnly(t *testing.T, variables string) {
	others := strings.Fields("MASTER_ADDR MASTER_PORT TORCHELASTIC_RUN_ID PMIX_NAMESPACE PMIX_RANK SLURM_JOB_ID SLURM_STEP_ID PMI_FD PMI_PORT")
	for _, name := range slices.Concat(rankVariables, sizeVariables, others, []string{secretconn.SecretVariable}) {
		t.Setenv(name, "")
		os.Unsetenv(name)
	}
	for variable := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

// resolveWith takes variables, in which "@" stands for the prefix of the parameters. It opens no socket.
func resolveWith(t *testing.T, variables string) (*settings, error) {
	SetOnly(t, "OMPI_MCA_mca_base_param_files=none "+strings.ReplaceAll(variables, "@", "OMPI_MCA_boot_rendezvous_"))
	set, err := params.Load(params.Sources{Environ: os.Environ()})
	if err != nil {
		t.Fatal(err)
	}
	var p parameters
	if p.RegisterParams(set.For("boot", "rendezvous")); !p.isAskedFor() {
		t.Fatal("the component declines")
	}
	return p.resolve()
}

const (
	withSecret = secretconn.SecretVariable + "=" + Secret + " "
	complete   = withSecret + "RANK=1 WORLD_SIZE=4 MASTER_ADDR=a.test "
	slurm      = withSecret + "MASTER_ADDR=a.test SLURM_PROCID=2 SLURM_STEP_NUM_TASKS=3 SLURM_JOB_ID=7 SLURM_STEP_ID=0 "
)

func TestWhereSettingsComeFrom(t *testing.T) {
	for _, tc := range []struct{ variables, want string }{
		{complete, `1 of 4 at a.test:29501 in ""`},
		{complete + "MASTER_PORT=2000 TORCHELASTIC_RUN_ID=run", `1 of 4 at a.test:2001 in "run"`},
		{complete + "RANK= JOB_COMPLETION_INDEX=3", `3 of 4 at a.test:29501 in ""`},
		{complete + "MASTER_ADDR=fd00::1", `1 of 4 at [fd00::1]:29501 in ""`},
		{complete + "MASTER_ADDR=[fd00::1]", `1 of 4 at [fd00::1]:29501 in ""`},
		{complete + "MASTER_PORT=2000 @address=b.test:99", `1 of 4 at b.test:99 in ""`},
		{complete + "MASTER_PORT=bad @rank=0 @size=2 @address=localhost @port=5 @job=j", `0 of 2 at 127.0.0.1:5 in "j"`},
		{slurm, `2 of 3 at a.test:29501 in "7.0"`},
		{slurm + "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=6 PMIX_NAMESPACE=n", `5 of 6 at a.test:29501 in "n"`},
		{slurm + "RANK=8 WORLD_SIZE=9", `8 of 9 at a.test:29501 in ""`},
	} {
		t.Run(tc.want, func(t *testing.T) {
			s, err := resolveWith(t, tc.variables)
			if err != nil {
				t.Fatal(err)
			}
			if got := fmt.Sprintf("%d of %d at %s in %q", s.rank, s.size, s.address(), s.job); got != tc.want {
				t.Error(got)
			}
		})
	}
}

func TestASecretFileOverridesTheVariable(t *testing.T) {
	const secret = "\xff\x00 any bytes will do \xfe"
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte(secret+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if s, err := resolveWith(t, complete+"@secret_file="+path); err != nil || string(s.secret) != secret {
		t.Errorf("got %v, %v", s, err)
	}
}

func TestWhatIsMissingOrWrongIsRefused(t *testing.T) {
	for i, tc := range [][]string{
		{withSecret, "rank is missing: set RANK", "size is missing: set WORLD_SIZE", "set MASTER_ADDR"},
		{withSecret + "JOB_COMPLETION_INDEX=0 MASTER_ADDR=a.test", "size is missing"},
		{"@peer_timeout=5s RANK=0 WORLD_SIZE=2 MASTER_ADDR=a.test", "secret is missing: set MICA_JOB_SECRET or the parameter boot_rendezvous_secret_file"},
		{complete + "MICA_JOB_SECRET=", "fewer than 16 bytes"},
		{complete + "MICA_JOB_SECRET=fifteen-bytes..", "fewer than 16 bytes"},
		{complete + "@secret_file=" + os.DevNull, "fewer than 16 bytes"},
		{complete + "@secret_file=absent", "boot_rendezvous_secret_file: absent: no such file"},
		{complete + "RANK=4", "RANK=4 is outside [0, 4), which WORLD_SIZE allows"},
		{complete + "RANK=-1 WORLD_SIZE=four", `RANK is "-1"`, `WORLD_SIZE is "four"`},
		{complete + "WORLD_SIZE=16385", "from 1 to 16384"},
		{complete + "MASTER_PORT=65535", "MASTER_PORT", "to 65534"},
		{complete + "MASTER_ADDR=tcp://a.test:1", "not a host name"},
		{complete + "MASTER_ADDR=$(JOB)-0", "not a host name"},
		{complete + "MASTER_ADDR=" + strings.Repeat("a", 255), "not a host name"},
		{complete + "MASTER_ADDR=a.test:x", "the port in MASTER_ADDR"},
		{complete + "@job=" + strings.Repeat("j", 2000), "boot_rendezvous_job allows 1024"},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			_, err := resolveWith(t, tc[0])
			if wantText(t, fmt.Sprint(err), tc[1:]...); !errors.Is(err, errs.ErrArg) || strings.Contains(err.Error(), "fifteen") {
				t.Error(err)
			}
		})
	}
}
