package session

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/mica-mpi/mica/internal/job"
	"github.com/mica-mpi/mica/internal/launch/pmi"
)

// StartProcess starts this process's rank of a launched job, or a job of one
// rank if there is no launcher. Even with an error it returns a session, which is
// good only for AbortStart.
func StartProcess(options Options) (*Session, error) {
	s, configErr := newSession(options)
	for _, variable := range s.Params.Exports() {
		name, value, _ := strings.Cut(variable, "=")
		if err := os.Setenv(name, value); err != nil {
			return s, err
		}
	}

	l := job.NewGoroutines(1).For(0)
	if !s.Core.Singleton.Get() {
		client, err := pmi.Connect(s.Core.StartupTimeout.Get())
		if err != nil {
			return s, launcherError(err)
		}
		if client != nil {
			s.client, l = client, client
		}
	}
	// A rank with a bad setting still joins, so that all report it at one time.
	if err := s.join(l); configErr != nil || err != nil {
		return s, cmp.Or(configErr, err)
	}
	s.startEngine()
	if s.client != nil {
		s.client.ServeReports(s.Report)
	}
	defer s.logWarnings()
	return s, s.open()
}

// AbortStart reports a failed start and ends the job. All ranks usually fail
// alike, so the others first give rank 0 time to say so and end them.
func (s *Session) AbortStart(err error) {
	if s.client != nil && s.client.Rank() != 0 && s.lost.Load() == 0 {
		time.Sleep(time.Second)
	}
	s.Abort(1, err)
}

// Abort ends the whole job, and does not return. A process prints the reason and
// exits with code. In a job of goroutines the reason becomes Run's error, and the
// calling goroutine exits.
func (s *Session) Abort(code int, reason error) {
	if s.goroutines != nil {
		s.goroutines.abort(reason)
	}
	fmt.Fprintln(os.Stderr, reason)
	if code&0xff == 0 {
		code = 1 // an aborted job must not look like a success
	}
	if s.client != nil {
		s.client.Abort(code, int(s.lost.Load())-1)
	}
	os.Exit(code)
}
