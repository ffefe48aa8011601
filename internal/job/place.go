package job

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/bits"
	"net"
	"os"
	"runtime"

	"github.com/mica-mpi/mica/internal/job/quota"
)

// place is where a rank runs.
type place struct {
	// Two ranks are on one node if either of these is equal.
	ByName, ByAddresses string

	Cores  coreSet
	Quotas []quota.Limit `json:",omitempty"`
}

// here describes this process. A node is as far as both shared memory and loopback
// reach: one running kernel and one network namespace. But machines cloned from a
// running one have the same ids for both, and some systems have none. Their names and
// their addresses both tell them apart, whereas containers on one node may differ in
// name, and a node's addresses may change while its ranks start.
func here() place {
	// What a system lacks counts as empty.
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	network, _ := os.Readlink("/proc/self/ns/net")
	name, _ := os.Hostname()
	p := place{ByName: digest(boot, network, "name", name), Cores: allowedCores(), Quotas: quota.Limits()}
	p.ByAddresses = p.ByName
	if addresses, err := net.InterfaceAddrs(); err == nil {
		p.ByAddresses = digest(boot, network, "addresses", fmt.Sprint(addresses))
	}
	return p
}

func digest(boot []byte, network, kind, value string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %s %q", boot, network, kind, value))
	return base64.RawURLEncoding.EncodeToString(sum[:12])
}

// nodeNumbers numbers nodes from 0, in the order in which they are met.
type nodeNumbers struct {
	byDigest map[string]int
	count    int
}

// of returns the number of p's node, and whether p is its first place.
func (n *nodeNumbers) of(p place) (node int, first bool) {
	node, known := n.byDigest[p.ByName]
	if !known {
		node, known = n.byDigest[p.ByAddresses]
	}
	if !known {
		node, n.count = n.count, n.count+1
	}
	if n.byDigest == nil {
		n.byDigest = map[string]int{}
	}
	n.byDigest[p.ByName], n.byDigest[p.ByAddresses] = node, node
	return node, !known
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
