package mpi

// The built-in components. Nothing else outside their directories names them.
import (
	_ "github.com/mica-mpi/mica/components/boot/pmi"        // under a launcher
	_ "github.com/mica-mpi/mica/components/boot/rendezvous" // as one of several copies, without one
	_ "github.com/mica-mpi/mica/components/boot/singleton"  // alone
	_ "github.com/mica-mpi/mica/components/btl/inproc"      // between goroutine ranks
	_ "github.com/mica-mpi/mica/components/btl/self"        // from a rank to itself
	_ "github.com/mica-mpi/mica/components/btl/shm"         // within a node
	_ "github.com/mica-mpi/mica/components/btl/tcp"         // between nodes
	_ "github.com/mica-mpi/mica/components/coll/adapt"      // event-driven trees
	_ "github.com/mica-mpi/mica/components/coll/han"        // collectives across nodes
	_ "github.com/mica-mpi/mica/components/coll/libnbc"     // nonblocking and persistent collectives
	_ "github.com/mica-mpi/mica/components/coll/sm"         // blocking collectives in shared memory
	_ "github.com/mica-mpi/mica/components/coll/tuned"      // blocking collectives
	_ "github.com/mica-mpi/mica/components/osc/pt2pt"       // windows by messages
	_ "github.com/mica-mpi/mica/components/osc/sm"          // windows in shared memory
)
