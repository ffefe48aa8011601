package main

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/mica-mpi/mica/internal/job/quota"
	"github.com/mica-mpi/mica/internal/launch"
)

// machine is the hardware that mpirun may use.
type machine struct {
	cores   func() int
	domains func(launch.Level) ([][]int, error)
	// withinQuota lowers a number of cores to what the CPU quota pays for.
	withinQuota func(cores int) int
}

var thisMachine = machine{sync.OnceValue(launch.Cores), launch.Domains, quota.Cap}

var errTooManyRanks = fmt.Errorf("the programs add up to more than %d ranks, which is the limit", launch.MaxRanks)

func (p program) needsCount() error {
	return fmt.Errorf("%q needs -n, as each of several programs does", p.args[0])
}

// placement is where the ranks of a job go.
type placement struct {
	slots  int
	counts []int   // of each program's ranks
	cpus   [][]int // by rank; nil for one that is not bound
}

// placer applies a layout to a machine.
type placer struct {
	layout
	machine
}

func place(l layout, programs []program, m machine) (placed placement, err error) {
	p := placer{l, m}
	var fromFile [][]int
	if p.rankFile != "" {
		if fromFile, err = p.readRankFile(); err != nil {
			return placed, err
		}
	}
	if placed, err = p.count(programs, len(fromFile)); err != nil {
		return placed, err
	}
	size := 0
	for _, count := range placed.counts {
		size += count
	}
	switch {
	case p.rankFile == "":
		placed.cpus, err = p.bind(size)
	case size > len(fromFile):
		err = fmt.Errorf("%s has no line for rank %d", p.rankFile, len(fromFile))
	default:
		placed.cpus = fromFile[:size]
	}
	return placed, err
}

// check reports whether the job can be placed on m.
func (m machine) check(c *commandLine) error {
	_, err := place(c.layout, c.programs, m)
	return err
}

// count works out the slots and each program's ranks.
func (p placer) count(programs []program, inRankFile int) (placed placement, err error) {
	cores, err := p.countCores()
	if err != nil {
		return placed, err
	}
	slots, most, err := countSlots(namedHosts(p.layout, programs), cores)
	if err != nil {
		return placed, err
	}
	placed.slots = cmp.Or(slots, p.defaultSlots, cores)
	byPattern, err := p.patternRanks()
	if err != nil {
		return placed, err
	}

	fitting := max(1, cores/max(1, p.coresPerRank))
	if slots+p.defaultSlots > 0 && (p.coresPerRank == 0 || placed.slots < fitting) {
		fitting = placed.slots
	}
	size := 0
	for _, program := range programs {
		count := program.ranks
		if count == 0 && len(programs) == 1 {
			count = cmp.Or(inRankFile, byPattern, fitting)
		} else if count == 0 {
			count, _, _ = countSlots(program.hosts, cores) // checked above
		}
		if count == 0 {
			return placed, program.needsCount()
		}
		placed.counts, size = append(placed.counts, count), size+count
	}
	switch {
	case size > launch.MaxRanks:
		err = errTooManyRanks
	case byPattern > 0 && size > byPattern:
		err = fmt.Errorf("the ranks per node or piece of hardware make room for %d of %d ranks on this machine; %s", byPattern, size, nameTheMachines)
	case most > 0 && size > most:
		err = fmt.Errorf("%d ranks are more than the host file's max_slots of %d", size, most)
	case p.oversubscribe == "no" && size > fitting:
		err = fmt.Errorf("%d ranks are more than the %d that fit, and oversubscribing is forbidden", size, fitting)
	}
	return placed, err
}

func (p placer) countCores() (int, error) {
	if p.coreList == nil && !p.threadsAsCores {
		return p.cores(), nil
	}
	units, err := p.units()
	if err != nil && p.coreList == nil { // the topology is hidden
		return p.cores(), nil
	}
	return p.withinQuota(len(units)), err
}

// patternRanks returns the number of ranks that ppr makes room for, or 0 without it.
func (p placer) patternRanks() (int, error) {
	if p.ranksPer == 0 || !isHardware(p.mapBy) {
		return p.ranksPer, nil
	}
	pieces, err := p.pieces(p.mapBy)
	return p.ranksPer * len(pieces), err
}

// allUnits returns the CPUs of each core, or of each hardware thread if those count
// as cores. They are numbered as in Open MPI, with a core's threads together.
func (p placer) allUnits() ([][]int, error) {
	cores, err := p.domains(launch.Core)
	if p.threadsAsCores {
		return slices.Collect(slices.Chunk(slices.Concat(cores...), 1)), err
	}
	return cores, err
}

// units returns those of allUnits that the core list picks.
func (p placer) units() ([][]int, error) {
	all, err := p.allUnits()
	if err != nil || p.coreList == nil {
		return all, err
	}
	return pick(all, p.coreList, "core")
}

func pick(all [][]int, numbers []int, what string) (picked [][]int, err error) {
	for _, n := range numbers {
		if n >= len(all) {
			return nil, fmt.Errorf("there is no %s %d: those that mpirun may use are numbered 0 to %d", what, n, len(all)-1)
		}
		picked = append(picked, all[n])
	}
	return picked, nil
}

// pieces returns the usable CPUs of each piece of hardware of some kind.
func (p placer) pieces(kind string) ([][]int, error) {
	all, err := p.domains(levels[kind])
	if err != nil || p.coreList == nil {
		return all, err
	}
	units, err := p.units()
	usable := slices.Concat(units...)
	var pieces [][]int
	for _, piece := range overlapping(all, usable) {
		pieces = append(pieces, slices.DeleteFunc(slices.Clone(piece), func(cpu int) bool { return !slices.Contains(usable, cpu) }))
	}
	return pieces, err
}

func overlapping(pieces [][]int, cpus []int) [][]int {
	return slices.DeleteFunc(slices.Clone(pieces), func(piece []int) bool {
		return !slices.ContainsFunc(piece, func(cpu int) bool { return slices.Contains(cpus, cpu) })
	})
}
