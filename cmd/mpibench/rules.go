package main

import (
	"bytes"

	"github.com/mica-mpi/mica/cmd/internal/wholefile"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

// A rulesFile has the JSON form, whose blocks can be held to one communicator size.
type rulesFile struct {
	Version     int                `json:"rule_file_version"`
	Module      string             `json:"module"`
	Collectives map[string][]block `json:"collectives"`
}

type block struct {
	MinRanks int    `json:"comm_size_min"`
	MaxRanks int    `json:"comm_size_max"`
	Rules    []rule `json:"rules"`
}

// A rule's bounds are inclusive.
type rule struct {
	MinBytes     int    `json:"msg_size_min"`
	MaxBytes     *int   `json:"msg_size_max,omitempty"` // nil: no bound
	Algorithm    string `json:"alg"`
	SegmentBytes int    `json:"seg_size,omitempty"`
}

// absorb widens r over the next rule if they touch and say the same.
func (r *rule) absorb(next rule) bool {
	same := r.Algorithm == next.Algorithm && r.SegmentBytes == next.SegmentBytes && *r.MaxBytes+1 == next.MinBytes
	if same {
		r.MaxBytes = next.MaxBytes
	}
	return same
}

func rulesSeeSize(op coll.Operation) bool {
	return op != coll.Barrier && op != coll.Alltoallv && op != coll.Scan && op != coll.Exscan
}

// messageScale turns a benchmark's size into the message size that rules go by.
func messageScale(op coll.Operation, ranks int) int {
	switch op {
	case coll.Bcast, coll.Reduce, coll.Allreduce, coll.Allgatherv:
		return 1
	default:
		return ranks
	}
}

func newRulesFile() *rulesFile {
	return &rulesFile{Version: 3, Module: tunedComponent, Collectives: map[string][]block{}}
}

func (f *rulesFile) add(op coll.Operation, ranks int, rules []rule) {
	if len(rules) > 0 {
		f.Collectives[op.String()] = []block{{ranks, ranks, rules}}
	}
}

// save replaces path only with a whole file that tuned has loaded, on self.
func (f *rulesFile) save(path string, self *mpi.Comm) error {
	var text bytes.Buffer
	if err := writeJSON(&text, f); err != nil {
		return err
	}
	return wholefile.Write(path, text.Bytes(), func(draft string) error {
		trial, err := self.Dup(mpi.Info{rulesParam: draft})
		if err != nil {
			return err
		}
		return trial.Free()
	})
}
