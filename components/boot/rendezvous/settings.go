package rendezvous

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/secretconn"
	"github.com/mica-mpi/mica/params"
)

const (
	maxSecretFileBytes = 1 << 20
	defaultPort        = 29501
	// maxRanks bounds what each rank holds, which is every rank's values.
	maxRanks = 1 << 14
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

// settings are all that a rank knows before it meets the others.
type settings struct {
	rank, size     int
	host           string // rank 0's
	port, linkPort int
	secret         []byte
	job            string
	// Either may be 0, for none.
	timeout, peerTimeout time.Duration
	callTimeout          time.Duration // only tests change it
	// survive says that a death does not end the job.
	survive bool
	logger  *slog.Logger
	exit    func(code int)
}

// resolve reports every fault at once, since each try may cost a user minutes.
func (p *parameters) resolve() (*settings, error) {
	s := &settings{linkPort: p.linkPort.Get(), peerTimeout: p.peerTimeout.Get(), job: p.job.Get()}
	rank, rankSource, rankErr := number("rank", p.rank, rankVariables, 0, maxRanks-1)
	size, sizeSource, sizeErr := number("size", p.size, sizeVariables, 1, maxRanks)
	if rankErr == nil && sizeErr == nil && rank >= size {
		rankErr = fmt.Errorf("%s=%d is outside [0, %d), which %s allows", rankSource, rank, size, sizeSource)
	}
	s.rank, s.size = rank, size
	if s.job == "" {
		var parts []string
		for _, variable := range jobVariables[rankSource] {
			parts = append(parts, os.Getenv(variable))
		}
		s.job = strings.Join(parts, ".")
	}
	var jobErr error
	if len(s.job) > maxJobNameBytes {
		jobErr = fmt.Errorf("the job's name has %d bytes, and %s allows %d", len(s.job), p.job.Name(), maxJobNameBytes)
	}
	if err := errors.Join(rankErr, sizeErr, p.resolveAddress(s), p.resolveSecret(s), jobErr); err != nil {
		return nil, errs.New(errs.ErrArg, "%s (to run alone instead, set OMPI_MCA_mpi_singleton=true)", strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return s, nil
}

// number returns param, unless that is below least, or else the first of the variables that is set.
func number(what string, param *params.Param[int], variables []string, least, most int) (n int, source string, err error) {
	if param.Get() >= least {
		return param.Get(), param.Name(), nil
	}
	if source = firstSet(variables); source == "" {
		return 0, "", fmt.Errorf("the %s is missing: set %s or the parameter %s", what, variables[0], param.Name())
	}
	n, err = integer(source, os.Getenv(source), least, most)
	return n, source, err
}

func integer(name, text string, least, most int) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("%s is %.40q, not an integer from %d to %d", name, text, least, most)
	}
	return n, nil
}

var hostName = regexp.MustCompile(`^[\w.-]{1,254}$`)

func (p *parameters) resolveAddress(s *settings) (err error) {
	address, source := p.address.Get(), p.address.Name()
	if address == "" {
		address, source = os.Getenv("MASTER_ADDR"), "MASTER_ADDR"
	}
	if address == "" {
		return fmt.Errorf("the address of rank 0 is missing: set MASTER_ADDR or the parameter %s", p.address.Name())
	}
	host, port, _ := net.SplitHostPort(address) // both are empty unless there is a port
	s.host = cmp.Or(host, strings.Trim(address, "[]"))
	if _, err := netip.ParseAddr(s.host); err != nil && !hostName.MatchString(s.host) {
		return fmt.Errorf("%s is %.80q, not a host name or an IP address", source, address)
	}
	if s.host == "localhost" {
		s.host = loopback.String()
	}
	switch {
	case p.port.Get() != 0:
		s.port = p.port.Get()
	case port != "":
		s.port, err = integer("the port in "+source, port, 1, math.MaxUint16)
	case os.Getenv("MASTER_PORT") != "":
		s.port, err = integer("MASTER_PORT", os.Getenv("MASTER_PORT"), 1, math.MaxUint16-1)
		s.port++ // torchrun listens on that one
	default:
		s.port = defaultPort
	}
	return err
}

// resolveSecret drops surrounding white space, so that a file's last newline does not matter.
func (p *parameters) resolveSecret(s *settings) (err error) {
	secret, given := os.LookupEnv(secretconn.SecretVariable)
	source := secretconn.SecretVariable
	if path := p.secretFile.Get(); path != "" {
		source = path
		if secret, err = params.ReadText(path, maxSecretFileBytes); err != nil {
			return fmt.Errorf("%s: %w", p.secretFile.Name(), err)
		}
	} else if !given {
		return fmt.Errorf("the secret is missing: set %s or the parameter %s", secretconn.SecretVariable, p.secretFile.Name())
	}
	if s.secret = []byte(strings.TrimSpace(secret)); len(s.secret) < secretconn.MinSecretBytes {
		return fmt.Errorf("the secret in %s has fewer than %d bytes: make one with openssl rand -hex 32", source, secretconn.MinSecretBytes)
	}
	return nil
}

// address is where rank 0 awaits the others.
func (s *settings) address() string { return net.JoinHostPort(s.host, strconv.Itoa(s.port)) }
