package rendezvous

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/mica-mpi/mica/framework/secretconn"
	"github.com/mica-mpi/mica/params"
)

// The variables that give a rank and a size, strongest first. Open MPI's precede
// Slurm's, which under its mpirun describe the daemon on the node.
var (
	rankVariables = []string{"RANK", "JOB_COMPLETION_INDEX", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID"}
	sizeVariables = []string{"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}
)

// jobVariables name the job, for whichever variable gave the rank. Others may differ
// between ranks, as when each is started by an srun of its own.
var jobVariables = map[string][]string{
	"RANK":                 {"TORCHELASTIC_RUN_ID"},
	"OMPI_COMM_WORLD_RANK": {"PMIX_NAMESPACE"},
	"SLURM_PROCID":         {"SLURM_JOB_ID", "SLURM_STEP_ID"},
}

type parameters struct {
	rank, size, port, linkPort *params.Param[int]
	address, secretFile, job   *params.Param[string]
	peerTimeout                *params.Param[time.Duration]
}

func (p *parameters) RegisterParams(r *params.Registrar) {
	p.rank = r.Int(params.Spec{
		Name: "rank", Level: 2,
		Help: "This process's rank. -1 takes the first that is set of " + strings.Join(rankVariables, ", ") + ".",
	}, -1, -1, maxRanks-1)
	p.size = r.Int(params.Spec{
		Name: "size", Level: 2,
		Help: "The number of ranks. 0 takes the first that is set of " + strings.Join(sizeVariables, ", ") + ".",
	}, 0, 0, maxRanks)
	p.address = r.String(params.Spec{
		Name: "address", Level: 2,
		Help: "The host name or IP address of rank 0, with or without a port. Empty takes MASTER_ADDR.",
	}, "")
	p.port = r.Int(params.Spec{
		Name: "port", Level: 2,
		Help: "The port on which rank 0 awaits the others. 0 takes the one in the address, or else the one after MASTER_PORT, or else 29501.",
	}, 0, 0, math.MaxUint16)
	p.secretFile = r.String(params.Spec{
		Name: "secret_file", Level: 2,
		Help: fmt.Sprintf("A file with the job's secret, of at least %d bytes. Empty takes the secret from %s.", secretconn.MinSecretBytes, secretconn.SecretVariable),
	}, "")
	p.job = r.String(params.Spec{
		Name: "job", Level: 3,
		Help: "A name that keeps apart jobs with the same secret and address. Empty takes that of torchrun, Open MPI or Slurm, if it gave the rank.",
	}, "")
	p.linkPort = r.Int(params.Spec{
		Name: "link_port_min", Level: 3,
		Help: "Each rank listens for the others on the first free port from this one up. 0 lets the kernel pick.",
	}, 0, 0, math.MaxUint16)
	p.peerTimeout = r.Duration(params.Spec{
		Name: "peer_timeout", Level: 3,
		Help: "How long a rank's host may be silent before the rank counts as lost. 0 leaves the limit to the kernel.",
	}, time.Minute)
}

// isAskedFor counts an empty secret as given, so that it is refused.
func (p *parameters) isAskedFor() bool {
	_, given := os.LookupEnv(secretconn.SecretVariable)
	for _, isDefault := range []func(*params.Values) bool{
		p.rank.IsDefault, p.size.IsDefault, p.address.IsDefault, p.port.IsDefault,
		p.secretFile.IsDefault, p.job.IsDefault, p.linkPort.IsDefault, p.peerTimeout.IsDefault,
	} {
		given = given || !isDefault(nil)
	}
	return given
}

// hint says what to set, if the process seems to be one of several.
func (p *parameters) hint() string {
	variable := firstSet(sizeVariables)
	if size, err := strconv.Atoi(os.Getenv(variable)); err != nil || size < 2 {
		return ""
	}
	advice := fmt.Sprintf("set %s to the same %d or more random bytes in each", secretconn.SecretVariable, secretconn.MinSecretBytes)
	if os.Getenv("MASTER_ADDR") == "" {
		advice += ", MASTER_ADDR to the host of rank 0"
	}
	if firstSet(rankVariables) == "" {
		advice += ", RANK to each one's number"
	}
	return fmt.Sprintf("to form one job of the %s=%s processes, %s", variable, os.Getenv(variable), advice)
}

func firstSet(variables []string) string {
	for _, name := range variables {
		if os.Getenv(name) != "" {
			return name
		}
	}
	return ""
}
