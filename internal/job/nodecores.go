package job

import "github.com/mica-mpi/mica/internal/job/quota"

// nodeCores works out how many cores the ranks of one node have.
type nodeCores struct {
	allowed coreSet
	sharers map[quota.Limit]int // the number of ranks under each
}

func (n *nodeCores) add(p place) {
	n.allowed = n.allowed.union(p.Cores)
	for _, limit := range p.Quotas {
		if n.sharers == nil {
			n.sharers = map[quota.Limit]int{}
		}
		n.sharers[limit]++
	}
}

// count lets a quota count only if its own ranks exceed it: ranks that have a
// container and a core each are not crowded.
func (n *nodeCores) count() int {
	cores := n.allowed.count()
	for limit, ranks := range n.sharers {
		if ranks > limit.Cores {
			cores = min(cores, limit.Cores)
		}
	}
	return cores
}
