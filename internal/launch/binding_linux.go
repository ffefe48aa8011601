package launch

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mica-mpi/mica/internal/job/quota"
)

// Domains returns the CPUs of each core, NUMA node or other piece of hardware
// at level, leaving out those that this process may not use.
func Domains(level Level) ([][]int, error) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return nil, os.NewSyscallError("sched_getaffinity", err)
	}
	var cpus []int
	for cpu := 0; len(cpus) < allowed.Count(); cpu++ {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return groupCPUs(os.DirFS("/sys/devices/system/cpu"), cpus, level)
}

// Cores returns the number of cores that this process may use, under its
// CPU affinity and its quota.
func Cores() int {
	cores, _ := Domains(Core) // some containers hide the topology
	return quota.Cap(cmp.Or(len(cores), runtime.NumCPU()))
}

func groupCPUs(topology fs.FS, cpus []int, level Level) ([][]int, error) {
	var domains [][]int
	index := map[string]int{}
	for _, cpu := range cpus {
		name, err := domainName(topology, "cpu"+strconv.Itoa(cpu), level)
		if err != nil {
			return nil, fmt.Errorf("cannot read the CPU topology: %w", err)
		}
		if _, seen := index[name]; !seen {
			index[name] = len(domains)
			domains = append(domains, nil)
		}
		domains[index[name]] = append(domains[index[name]], cpu)
	}
	return domains, nil
}

// domainName returns text that is equal for just the CPUs of one domain.
func domainName(topology fs.FS, cpu string, level Level) (string, error) {
	switch level {
	case Core:
		siblings, err := fs.ReadFile(topology, cpu+"/topology/thread_siblings_list")
		return string(siblings), err
	case Package:
		siblings, err := fs.ReadFile(topology, cpu+"/topology/core_siblings_list")
		return string(siblings), err
	case L1Cache, L2Cache, L3Cache:
		return cacheSharers(topology, cpu, int(level-L1Cache)+1)
	case NUMANode:
		nodes, err := fs.Glob(topology, cpu+"/node[0-9]*")
		if len(nodes) == 0 { // a kernel without NUMA has one node
			return "", err
		}
		return path.Base(nodes[0]), nil
	default:
		return cpu, nil
	}
}

func cacheSharers(topology fs.FS, cpu string, level int) (string, error) {
	caches, _ := fs.Glob(topology, cpu+"/cache/index*") // the pattern is well formed
	for _, cache := range caches {
		if text, _ := fs.ReadFile(topology, cache+"/level"); strings.TrimSpace(string(text)) == strconv.Itoa(level) {
			sharers, err := fs.ReadFile(topology, cache+"/shared_cpu_list")
			return string(sharers), err
		}
	}
	return "", fmt.Errorf("%s has no cache of level %d", cpu, level)
}

// onCPUs calls start with the calling thread, which must be locked, confined to
// cpus. A process that it starts is then bound before its first instruction.
func onCPUs(cpus []int, start func() error) error {
	if len(cpus) == 0 {
		return start()
	}
	var before, bound unix.CPUSet
	for _, cpu := range cpus {
		bound.Set(cpu)
	}
	if err := cmp.Or(unix.SchedGetaffinity(0, &before), unix.SchedSetaffinity(0, &bound)); err != nil {
		return fmt.Errorf("binding to CPUs %v: %w", cpus, err)
	}
	return cmp.Or(start(), unix.SchedSetaffinity(0, &before))
}
