package job

import "golang.org/x/sys/unix"

func allowedCores() (s coreSet) {
	var affinity unix.CPUSet
	if unix.SchedGetaffinity(0, &affinity) != nil {
		return allCores()
	}
	for core, left := 0, affinity.Count(); left > 0; core++ {
		if affinity.IsSet(core) {
			s = s.with(core)
			left--
		}
	}
	return s
}
