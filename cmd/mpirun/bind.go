package main

import (
	"cmp"
	"fmt"
	"slices"
)

// bind returns the CPUs of each rank. It starts over when the hardware runs out.
func (p placer) bind(size int) ([][]int, error) {
	cpus := make([][]int, size)
	asked := isHardware(p.bindTo) || p.coreList != nil
	implied := p.bindTo == "" && (p.coresPerRank > 0 || isHardware(p.mapBy))
	if !asked && !implied {
		return cpus, nil
	}
	units, err := p.units()
	if err == nil && p.coresPerRank > len(units) && p.bindTo != "none" {
		return nil, fmt.Errorf("a rank cannot have %d cores: mpirun may use only %d", p.coresPerRank, len(units))
	}
	of, err := p.binder(size, implied)
	if err != nil && asked {
		return nil, fmt.Errorf("cannot bind the ranks: %w", err)
	}
	// As in Open MPI, a mapping alone binds only where that is possible and ranks fit.
	if err != nil || !asked && p.coresPerRank == 0 && size > len(slices.Concat(units...)) {
		return cpus, nil //nolint:nilerr // no binding was asked for
	}
	for rank := range cpus {
		cpus[rank] = slices.Compact(slices.Sorted(slices.Values(of(rank))))
	}
	return cpus, nil
}

func (p placer) binder(size int, implied bool) (cpusOf func(rank int) []int, err error) {
	if isHardware(p.bindTo) && p.mapping == (mapping{}) && p.rankBy != "fill" && !p.ordered {
		pieces, err := p.pieces(p.bindTo)
		return func(rank int) []int { return pieces[rank%len(pieces)] }, err
	}
	units, err := p.units()
	switch {
	case err != nil:
		return nil, err
	case p.ordered && p.coresPerRank == 0:
		return func(rank int) []int { return units[rank%len(units)] }, nil
	case !implied && !isHardware(p.bindTo):
		return func(int) []int { return slices.Concat(units...) }, nil
	}

	// A rank is first given a home, and then a turn among the targets that overlap it.
	homes, targets, width := units, units, max(1, p.coresPerRank)
	if kind := cmp.Or(p.mapBy, p.bindTo); isHardware(kind) {
		if homes, err = p.pieces(kind); err != nil {
			return nil, err
		}
	}
	if p.coresPerRank == 0 {
		if targets, err = p.pieces(cmp.Or(p.bindTo, p.mapBy)); err != nil {
			return nil, err
		}
	} else if p.mapBy == "" || len(overlapping(units, homes[0])) < width {
		homes = [][]int{slices.Concat(units...)}
	}
	return func(rank int) (cpus []int) {
		home, turn := p.homeOf(rank, size, len(homes))
		near := overlapping(targets, homes[home])
		for i := range width {
			cpus = append(cpus, near[(turn*width+i)%len(near)]...)
		}
		return cpus
	}, nil
}

// homeOf returns which of the homes a rank has, and how many lower ranks share it.
func (p placer) homeOf(rank, size, homes int) (home, turn int) {
	each := size / homes
	switch larger := size % homes; { // the first homes, which have one rank more
	case p.rankBy == "span" || p.mapBy == "slot":
		return rank % homes, rank / homes
	case p.ranksPer > 0 && homes > 1:
		return rank / p.ranksPer, rank % p.ranksPer
	case rank < larger*(each+1):
		return rank / (each + 1), rank % (each + 1)
	default:
		return (rank - larger) / each, (rank - larger) % each
	}
}
