package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/mica-mpi/mica/cmd/internal/wholefile"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/params"
)

const (
	tuneSizes     = "8,128,1k,8k,32k,128k,512k,2m"
	tuneBatchTime = 5 * time.Millisecond
)

// tuneCases expands words of the form operation[:sizes]. No word means every
// operation, whether or not it offers a choice.
func tuneCases(words []string, sizes string, steps int) ([]benchCase, error) {
	var operations []string
	for op := range coll.Operations() {
		operations = append(operations, op.String())
	}
	for _, word := range words {
		if name, _, _ := strings.Cut(word, ":"); !slices.Contains(operations, name) {
			return nil, fmt.Errorf("tune takes blocking collectives, such as allreduce or bcast:1k..1m, and %q is none", name)
		}
	}
	if len(words) == 0 {
		words = operations
	}
	return parseCases(words, sizes, steps)
}

// A subject is an operation to tune.
type subject struct {
	op         coll.Operation
	sizes      []int // ascending
	candidates []candidate
}

// subjects groups the cases of the operations that offer a choice.
func (o *options) subjects(described []params.Description) (subjects []subject, err error) {
	var offered, refused []string
	for op := range coll.Operations() {
		s := subject{op: op, candidates: candidatesOf(op, described)}
		for _, c := range o.cases {
			if c.name == op.String() {
				s.sizes = append(s.sizes, c.bytes)
			}
		}
		slices.Sort(s.sizes)
		s.sizes = slices.Compact(s.sizes)
		if len(s.candidates) > 0 {
			offered = append(offered, op.String())
		}
		switch {
		case len(s.sizes) == 0:
		case len(s.candidates) > 0:
			subjects = append(subjects, s)
		case !o.tuneAll:
			refused = append(refused, op.String())
		}
	}
	if len(refused) > 0 {
		return nil, fmt.Errorf("tuned has no choice of algorithms for %s, only for %s", strings.Join(refused, ", "), strings.Join(offered, ", "))
	}
	return subjects, nil
}

// checkTunedServes finds out, before any timing, whether rules would take effect.
func checkTunedServes(world *mpi.Comm, subjects []subject, untuned mpi.Info) error {
	comm, err := world.Dup(withoutSM(untuned))
	if err != nil {
		return err
	}
	for _, s := range subjects {
		if provider := comm.Provider(s.op.String()); provider != tunedComponent {
			return fmt.Errorf("rules need the tuned component, but %s serves %v in its place: leave the coll parameter and the priorities unset", provider, s.op)
		}
	}
	return comm.Free()
}

func (o *options) runTune(m *meter, out io.Writer) error {
	world := m.world
	described := world.Session().Params()
	subjects, err := o.subjects(described)
	if err != nil {
		return onRankZero(world, err)
	}
	untuned := untunedInfo(described)
	if err := checkTunedServes(world, subjects, untuned); err != nil {
		return onRankZero(world, err)
	}
	if world.Rank() == 0 {
		if err := wholefile.Check(o.rulesPath); err != nil {
			return fmt.Errorf("--output: %w", err)
		}
	}
	steps := 0
	for _, s := range subjects {
		steps += len(s.bands())
	}
	bar := newProgress(world, steps)
	defer bar.hide()
	file := newRulesFile()
	for _, s := range subjects {
		t, err := m.tune(s, untuned, bar)
		if err != nil {
			return fmt.Errorf("tuning %v: %w", s.op, err)
		}
		bar.hide()
		if _, err := io.WriteString(out, t.summary()); err != nil {
			return err
		}
		file.add(s.op, world.Size(), t.rules())
	}
	if world.Rank() != 0 {
		return nil
	}
	if err := file.save(o.rulesPath, world.Session().Self()); err != nil {
		return err
	}
	if len(file.Collectives) == 0 {
		_, err = fmt.Fprintf(out, "\nThe defaults are as fast as any rule for %d ranks, so %s holds none.\n", world.Size(), o.rulesPath)
		return err
	}
	_, err = fmt.Fprintf(out, "\nOperations with rules for %d ranks: %d. To use them, set %s to %s\n",
		world.Size(), len(file.Collectives), rulesParam, o.rulesPath)
	return err
}
