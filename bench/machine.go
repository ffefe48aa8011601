package main

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/prometheus/procfs"
)

// A machine is the hardware that this process may use.
type machine struct {
	CPU     string `json:"cpu"`
	Cores   int    `json:"cores"`
	Vectors string `json:"vectors,omitempty"`
	Kernel  string `json:"kernel"`

	cpus []string // the number of one hardware thread of each core, then of the others
}

func thisMachine() (m machine, err error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return m, fmt.Errorf("the comparison needs Linux: %w", err)
	}
	self, err := proc.Self()
	if err != nil {
		return m, err
	}
	status, err := self.NewStatus()
	if err != nil {
		return m, err
	}
	threads, err := proc.CPUInfo()
	if err != nil {
		return m, err
	}
	release, err := proc.SysctlStrings("kernel.osrelease")
	if err != nil {
		return m, err
	}
	m = describe(slices.DeleteFunc(threads, func(t procfs.CPUInfo) bool {
		return !slices.Contains(status.CpusAllowedList, uint64(t.Processor))
	}))
	m.Kernel = release[0]
	return m, nil
}

func describe(threads []procfs.CPUInfo) (m machine) {
	var siblings []string
	seen := make(map[[2]string]bool)
	for _, t := range threads {
		number, core := strconv.Itoa(int(t.Processor)), [2]string{t.PhysicalID, t.CoreID}
		if t.CoreID != "" && seen[core] {
			siblings = append(siblings, number)
			continue
		}
		seen[core] = true
		m.CPU, m.Cores, m.cpus = t.ModelName, m.Cores+1, append(m.cpus, number)
		if slices.Contains(t.Flags, "avx512f") {
			m.Vectors = "AVX-512"
		} else if slices.Contains(t.Flags, "avx2") {
			m.Vectors = "AVX2"
		}
	}
	m.cpus = append(m.cpus, siblings...)
	return m
}
