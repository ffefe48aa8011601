package han

import "github.com/mica-mpi/mica/framework/coll"

// listLevels gives ompi_info the sub-communicators of makeLevels.
func (m *module) listLevels() []coll.Level {
	where, rank := m.findPlacement(), m.comm.Rank()
	within := coll.Level{Name: "within a node", Members: where.Members[where.Node[rank]]}
	if rank != within.Members[0] {
		return []coll.Level{within}
	}
	return []coll.Level{{Name: "across the nodes", Members: where.Leaders()}, within}
}
