package session

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/mica-mpi/mica/errs"
)

// StartProcess starts this process's rank of a launched job, or a job of one
// rank if there is no launcher. Even with an error it returns a session, which is
// good only for AbortStart.
func StartProcess(options Options) (*Session, error) {
	s, configErr := newSession(options)
	s.abort = s.abortProcess
	configErr = cmp.Or(configErr, s.setVariables())
	if options.Nodes != nil {
		configErr = cmp.Or(configErr, errs.New(errs.ErrArg, "WithNodes is only for Run: the launcher places a job of processes"))
	}

	// A rank with a bad setting still joins, so that all report it at one time.
	if err := cmp.Or(configErr, s.joinLauncher()); err != nil {
		return s, err
	}
	s.startEngine()
	s.supervise()
	defer s.logWarnings()
	return s, s.open(nil)
}

// setVariables obeys -x and mca_base_env_list where the launcher has not.
func (s *Session) setVariables() error {
	for _, variable := range s.Params.Exports() {
		name, value, _ := strings.Cut(variable, "=")
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}

// AbortStart reports a failed start and ends the job. All ranks usually fail
// alike, so the others first give rank 0 time to say so and end them.
func (s *Session) AbortStart(err error) {
	if s.launcher != nil && s.launcher.Rank() != 0 && !s.sawDeath.Load() {
		time.Sleep(time.Second)
	}
	s.Abort(1, err)
}

// Abort ends the whole job, and does not return. A process prints the reason and
// exits with code. In a job of goroutines the reason becomes Run's error, and the
// calling goroutine exits.
func (s *Session) Abort(code int, reason error) { s.abort(code, reason) }

func (s *Session) abortProcess(code int, reason error) {
	fmt.Fprintln(os.Stderr, reason)
	if code&0xff == 0 {
		code = 1 // an aborted job must not look like a success
	}
	// A rank that the job has left behind must not end it.
	if s.launcher != nil && !s.ulfm.Excluded() {
		s.launcher.Abort(code)
	}
	os.Exit(code)
}

// Waiting reports whether a call is waiting for other ranks. It costs as much as Report.
func (s *Session) Waiting() bool {
	return s.Interrupted() == nil && s.Report().Activity != outsideMPI
}
