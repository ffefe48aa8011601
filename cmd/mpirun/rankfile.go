package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mica-mpi/mica/internal/launch"
)

var rankLine = regexp.MustCompile(`^rank\s+(\d{1,4})\s*=\s*(\S+)\s+slots?\s*=\s*(\S+)$`)

// readRankFile returns the CPUs of each rank.
func (p placer) readRankFile() ([][]int, error) {
	lines, err := readLines(p.rankFile, hostComment)
	if err != nil {
		return nil, err
	}
	cpus := make([][]int, len(lines))
	for _, line := range lines {
		match := rankLine.FindStringSubmatch(line.text)
		if match == nil {
			return nil, fmt.Errorf("%s: want rank N=HOST slot=[PACKAGE:]CORES, not %.80q", line.source, line.text)
		}
		rank, _ := strconv.Atoi(match[1])
		if rank >= len(cpus) || cpus[rank] != nil {
			return nil, fmt.Errorf("%s: want each of the ranks 0 to %d once, not rank %d", line.source, len(cpus)-1, rank)
		}
		if err = (host{name: match[2]}).checkLocal(); err == nil {
			cpus[rank], err = p.slotCPUs(match[3])
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", line.source, err)
		}
	}
	return cpus, nil
}

// slotCPUs reads CORES or PACKAGE:CORES, or several of those joined by ";".
func (p placer) slotCPUs(text string) (cpus []int, err error) {
	for part := range strings.SplitSeq(text, ";") {
		units, err := p.allUnits()
		if which, cores, found := strings.Cut(part, ":"); found && err == nil {
			var packages [][]int
			if packages, err = p.domains(launch.Package); err == nil {
				packages, err = pickListed(packages, which, "package")
			}
			units, part = overlapping(units, slices.Concat(packages...)), cores
		}
		if err == nil {
			units, err = pickListed(units, part, "core")
		}
		if err != nil {
			return nil, err
		}
		cpus = append(cpus, slices.Concat(units...)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(cpus))), nil
}

func pickListed(all [][]int, list, what string) ([][]int, error) {
	if list == "*" {
		return all, nil
	}
	numbers, err := parseNumbers(list)
	if err != nil {
		return nil, err
	}
	return pick(all, numbers, what)
}
