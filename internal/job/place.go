package job

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/bits"
	"os"
	"runtime"

	"github.com/mica-mpi/mica/internal/job/quota"
)

// place is where a rank runs.
type place struct {
	Node   string
	Cores  coreSet
	Quotas []quota.Limit `json:",omitempty"`
}

func here() place {
	// Containers share a boot id, and may share a name; a node is as far as both
	// shared memory and loopback reach. What a system lacks counts as empty.
	name, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	network, _ := os.Readlink("/proc/self/ns/net")
	node := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", name, boot, network))
	return place{Node: base64.RawURLEncoding.EncodeToString(node[:12]), Cores: allowedCores(), Quotas: quota.Limits()}
}

// coreSet has a bit for each core.
type coreSet []byte

func (s coreSet) with(core int) coreSet {
	for len(s) <= core/8 {
		s = append(s, 0)
	}
	s[core/8] |= 1 << (core % 8)
	return s
}

func (s coreSet) union(other coreSet) coreSet {
	if len(s) < len(other) {
		s, other = other, s
	}
	for i, b := range other {
		s[i] |= b
	}
	return s
}

func (s coreSet) count() (n int) {
	for _, b := range s {
		n += bits.OnesCount8(b)
	}
	return n
}

func allCores() (s coreSet) {
	for core := range runtime.NumCPU() {
		s = s.with(core)
	}
	return s
}
