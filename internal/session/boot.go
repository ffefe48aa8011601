package session

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/boot"
	"github.com/mica-mpi/mica/internal/job"
	"github.com/mica-mpi/mica/internal/mca"
	"github.com/mica-mpi/mica/internal/peer"
)

// bootOffer is what a boot component's offer holds.
type bootOffer struct {
	component boot.Component
	alone     bool
}

// joinLauncher joins the job through the boot component with the best offer.
func (s *Session) joinLauncher() error {
	f := s.Framework(bootFramework)
	process := s.bootProcess()
	chosen, hints, err := chooseBoot(f, process)
	if err != nil {
		return err
	}
	launcher, err := chosen.Module.component.Join(process)
	switch {
	case err != nil && chosen.Module.alone && hints != "":
		err = fmt.Errorf("%w; or, %s", err, hints)
	case err != nil:
	case launcher == nil:
		err = errors.New("it returned neither a job nor an error")
	case launcher.Rank() < 0 || launcher.Rank() >= launcher.Size():
		err = fmt.Errorf("it gave rank %d, which is outside [0, %d)", launcher.Rank(), launcher.Size())
	case !chosen.Module.alone:
		return s.join(launcher, nil)
	case launcher.Size() > 1:
		err = fmt.Errorf("it offered to run alone, but gave a job of %d ranks", launcher.Size())
	default:
		if hints != "" {
			s.Warnings = append(s.Warnings, "this process runs alone, as a job of one rank; "+hints+
				"; to run alone on purpose, set OMPI_MCA_mpi_singleton=true")
		}
		return s.join(launcher, new(job.Process))
	}
	return launcherError(fmt.Errorf("%s component %s: %w", f.Name, chosen.Name, err))
}

func (s *Session) bootProcess() *boot.Process {
	return &boot.Process{
		Timeout: s.Core.StartupTimeout.Get(), TimeoutIsDefault: s.Core.StartupTimeout.IsDefault(nil),
		Singleton: s.Core.Singleton.Get(), Survive: s.Core.Survive.Get(),
		Logger: s.frameworkLogger(s.Framework(bootFramework), 0),
	}
}

// explainBoot gives the offers to this process, in its own environment. It joins nothing.
func explainBoot(s *Session, _ int) (mca.Explanation, error) {
	verdicts, _, err := queryBoot(s.Framework(bootFramework), s.bootProcess())
	return mca.Explain(verdicts), err
}

// queryBoot also returns the hints of the components that declined.
func queryBoot(f *mca.Framework, process *boot.Process) (verdicts []mca.Verdict[bootOffer], hints []string, err error) {
	selection := mca.Selection[boot.Component, bootOffer]{
		Framework: f, Logger: process.Logger,
		Query: func(_ string, c boot.Component) (mca.Offer[bootOffer], error) {
			offer := c.Query(process)
			if offer.Declined != "" && offer.Hint != "" && !process.Singleton {
				hints = append(hints, offer.Hint)
			}
			if offer.Declined == "" && process.Singleton && !offer.Alone {
				offer.Declined = "mpi_singleton is set"
			}
			return mca.Offer[bootOffer]{Declined: offer.Declined, Priority: offer.Priority, Module: bootOffer{c, offer.Alone}}, nil
		},
	}
	verdicts, err = selection.Run()
	return verdicts, hints, err
}

// chooseBoot returns the best offer, and the hints as one text.
func chooseBoot(f *mca.Framework, process *boot.Process) (*mca.Verdict[bootOffer], string, error) {
	verdicts, hints, err := queryBoot(f, process)
	if err != nil {
		return nil, "", err
	}
	best, reasons := mca.LogBest(verdicts, process.Logger)
	if best == nil {
		return nil, "", errs.New(errs.ErrArg, "no %s component can start this process (%s)", f.Name, reasons)
	}
	return best, strings.Join(hints, "; or, "), nil
}

// supervise hands this rank, whose engine is running, to a launcher that wants it.
func (s *Session) supervise() {
	if supervisor, ok := s.launcher.(boot.Supervisor); ok {
		supervisor.Supervise(&boot.Rank{Report: s.encodeReport, Died: s.learnOfDeath})
	}
}

func (s *Session) encodeReport() []byte {
	encoded, _ := json.Marshal(s.Report()) // plain data always encodes
	return encoded
}

func (s *Session) learnOfDeath(rank int, cause error) {
	if rank == s.Job.Rank {
		return
	}
	if cause == nil {
		cause = errors.New("no cause given")
	}
	if s.ulfm != nil {
		s.ulfm.Died(rank, cause)
		return
	}
	launcher := s.Peers.Receiver(&peer.Transport{Name: "launcher"})
	s.Engine.Go(func() { launcher.Fail(rank, cause) })
}

// recordDeath notes that this rank has seen another die. Any goroutine may call it.
func (s *Session) recordDeath(rank int) {
	if recorder, ok := s.launcher.(boot.DeathRecorder); ok {
		recorder.RecordDeath(rank)
	}
	s.sawDeath.Store(true)
}
