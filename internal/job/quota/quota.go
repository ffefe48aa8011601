// Package quota finds the limits that Linux's control groups, of either version,
// put on this process's CPU time. Containers are limited in this way.
package quota

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// Limit is a quota that all the processes of a control group share.
type Limit struct {
	// Group identifies the group on this machine, whatever a container calls it.
	Group uint64
	// Cores is how many processes can run without pause: at least 1.
	Cores int
}

// Limits returns the limits of this process's group and of its visible ancestors.
var Limits = sync.OnceValue(func() []Limit { return read(os.DirFS("/")) })

// Cap returns cores, lowered to the smallest limit.
func Cap(cores int) int {
	for _, limit := range Limits() {
		cores = min(cores, limit.Cores)
	}
	return cores
}

// read takes a file that is missing or malformed for no limit.
func read(root fs.FS) (limits []Limit) {
	group, version1 := cpuGroup(text(root, "proc/self/cgroup"))
	mount, relative := findMount(text(root, "proc/self/mountinfo"), group, version1)
	if mount == "" {
		return nil
	}
	for ; ; relative = path.Dir(relative) {
		dir := path.Join(mount, relative)[1:]
		if cores, limited := coresOf(root, dir, version1); limited {
			limits = append(limits, Limit{Group: inode(root, dir), Cores: cores})
		}
		if relative == "/" {
			return limits
		}
	}
}

func text(root fs.FS, name string) string {
	data, _ := fs.ReadFile(root, name)
	return string(data)
}

// cpuGroup picks, from lines of "id:controllers:path", the group that governs CPU time.
func cpuGroup(groups string) (group string, version1 bool) {
	for line := range strings.SplitSeq(groups, "\n") {
		switch fields := strings.SplitN(line, ":", 3); {
		case len(fields) < 3:
		case listsCPU(fields[1]):
			return fields[2], true
		case fields[1] == "":
			group = fields[2]
		}
	}
	return group, false
}

func listsCPU(list string) bool { return slices.Contains(strings.Split(list, ","), "cpu") }

var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// findMount returns the last mount that shows group, and group's path from there.
// A container's mount often starts at its own group.
func findMount(mounts, group string, version1 bool) (mount, relative string) {
	const rootField, pointField, optionsField = 3, 4, 2
	if !strings.HasPrefix(group, "/") || slices.Contains(strings.Split(group, "/"), "..") {
		return "", "" // outside this process's namespace
	}
	for line := range strings.SplitSeq(mounts, "\n") {
		before, after, _ := strings.Cut(line, " - ")
		where, what := strings.Split(before, " "), strings.Split(after, " ")
		if len(where) <= pointField || len(what) <= optionsField {
			continue
		}
		if version1 && (what[0] != "cgroup" || !listsCPU(what[optionsField])) || !version1 && what[0] != "cgroup2" {
			continue
		}
		top := strings.TrimSuffix(mountEscapes.Replace(where[rootField]), "/")
		if rest, inside := strings.CutPrefix(group+"/", top+"/"); inside {
			mount, relative = mountEscapes.Replace(where[pointField]), path.Join("/", rest)
		}
	}
	return mount, relative
}

func coresOf(root fs.FS, dir string, version1 bool) (cores int, limited bool) {
	pair := text(root, dir+"/cpu.max")
	if version1 {
		pair = text(root, dir+"/cpu.cfs_quota_us") + " " + text(root, dir+"/cpu.cfs_period_us")
	}
	var quota, period int // no limit is "max" or -1
	if _, err := fmt.Sscan(pair, &quota, &period); err != nil || quota <= 0 || period <= 0 {
		return 0, false
	}
	return max(1, quota/period), true
}

func inode(root fs.FS, dir string) uint64 {
	if info, err := fs.Stat(root, dir); err == nil {
		if stat, ok := info.Sys().(*syscall.Stat_t); ok {
			return stat.Ino
		}
	}
	return 0
}
