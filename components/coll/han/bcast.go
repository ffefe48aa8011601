package han

import "github.com/mica-mpi/mica/framework/coll"

// bcast goes across the leaders and then within each node. A root that is no leader
// starts with its own node, and so reaches its leader.
func bcast(s *sequence) {
	a := s.args
	across := coll.Child{Operation: coll.Bcast, Recv: a.Recv, Root: s.Node[a.Root]}
	if s.node == across.Root && a.Root != s.members[0] {
		s.withinNode(coll.Child{Operation: coll.Bcast, Recv: a.Recv, Root: s.Local(a.Root)})
		s.acrossNodes(across)
		return
	}
	s.acrossNodes(across)
	s.withinNode(coll.Child{Operation: coll.Bcast, Recv: a.Recv})
}
