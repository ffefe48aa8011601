package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/params"
)

const (
	tunedComponent = "tuned"
	rulesParam     = "coll_tuned_dynamic_rules_filename"
)

var segmentSizes = []int{8 << 10, 64 << 10, 256 << 10}

// A candidate is a way to run an operation. The zero one is tuned's own choice.
type candidate struct {
	algorithm    string
	segmentBytes int
}

func (c candidate) String() string {
	if c.segmentBytes == 0 {
		return c.algorithm
	}
	return fmt.Sprintf("%s/%dk", c.algorithm, c.segmentBytes>>10)
}

func algorithmParam(op coll.Operation) string { return "coll_tuned_" + op.String() + "_algorithm" }
func segmentParam(op coll.Operation) string   { return algorithmParam(op) + "_segmentsize" }

// candidatesOf learns an operation's algorithms from its parameters.
func candidatesOf(op coll.Operation, described []params.Description) (candidates []candidate) {
	var algorithms []params.Enumerator
	var segmented []string
	for _, d := range described {
		switch d.Name {
		case algorithmParam(op):
			algorithms = d.Enumerators[1:] // the first leaves the choice to tuned
		case segmentParam(op):
			segmented = d.Algorithms
		}
	}
	for _, a := range algorithms {
		candidates = append(candidates, candidate{algorithm: a.Name})
		if slices.Contains(segmented, a.Name) {
			for _, bytes := range segmentSizes {
				candidates = append(candidates, candidate{a.Name, bytes})
			}
		}
	}
	return candidates
}

// untunedInfo sets aside the user's rules, forced algorithms and segment sizes,
// which would pass for the default.
func untunedInfo(described []params.Description) mpi.Info {
	info := mpi.Info{}
	for _, d := range described {
		steers := d.Name == rulesParam || strings.HasSuffix(d.Name, "_algorithm") || strings.HasSuffix(d.Name, "_segmentsize")
		if d.Component == tunedComponent && steers && d.Value != d.Default {
			info[d.Name] = d.Default
		}
	}
	return info
}

// withoutSM returns a copy of info under which tuned also gets what sm would take.
func withoutSM(info mpi.Info) mpi.Info {
	info = maps.Clone(info)
	info["coll"] = "^sm"
	return info
}

// info makes a communicator run the candidate.
func (c candidate) info(op coll.Operation, untuned mpi.Info) mpi.Info {
	info := withoutSM(untuned)
	if c.algorithm != "" {
		info[algorithmParam(op)] = c.algorithm
	}
	if c.segmentBytes > 0 {
		info[segmentParam(op)] = strconv.Itoa(c.segmentBytes)
	}
	return info
}

// algorithmAt returns what comm would run for op's benchmark of that size.
func algorithmAt(comm *mpi.Comm, op coll.Operation, bytes int) string {
	if op == coll.Allgatherv || op == coll.ReduceScatter {
		bytes *= comm.Size()
	}
	return comm.Algorithm(op.String(), bytes)
}
