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

// The length is checked apart. As a bounded repeat it would compile to 100 KiB, which every
// garbage collection of every program would then scan.
var hostName = regexp.MustCompile(`^[\w.-]+$`)

const longestHostName = 254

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
	if _, err := netip.ParseAddr(s.host); err != nil && (len(s.host) > longestHostName || !hostName.MatchString(s.host)) {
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
