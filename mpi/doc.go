// Package mpi is the Message Passing Interface for Go. Its semantics are those of
// the MPI 4.1 standard, except where a comment says otherwise.
//
//	func main() {
//		mpi.Main(func(world *mpi.Comm) error {
//			gradient := compute(world.Rank())
//			return world.Allreduce(mpi.InPlace, mpi.Slice(gradient), mpi.Sum)
//		})
//	}
//
// Start a job with mpirun, Hydra or Slurm and [Main], or as goroutines with [Run].
//
// # Concurrency
//
// Any goroutine may call anything, and operations advance while the application
// computes or sleeps. But collectives are matched between ranks by their order,
// so the application must order the collectives, their Init calls and the
// constructors on each communicator. Goroutines that share one communicator for
// concurrent collectives mix their data: give each a [Comm.Dup] or a persistent
// request, whose Start may come in any order.
//
// # Errors
//
// Every failure is a returned error that names the call and the rank, and
// matches one class, such as [ErrRank], with [errors.Is]. A call refused for its
// arguments has sent nothing.
package mpi
