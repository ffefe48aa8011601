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
// # Buffers
//
// A [Buffer], made by [Slice], [Ptr] or [View], stands for memory, count and
// datatype. A blocking call is done with it on return. After a nonblocking call or
// a Start, the [Request] owns it until it completes: leave a send buffer unchanged
// and a receive buffer unread. Lists of counts, displacements or buffers are the
// caller's again at once.
//
// Where the receiver does not know the size, helpers such as [RecvSlice] and
// [GatherSlices] work it out. Values that hold pointers travel by [SendObject],
// [BcastObject] and the like. Where it does not know the sender either, use [Exchange].
//
// # Collectives
//
// Every rank of a communicator must make the call. Each operation has three forms
// with the same arguments: [Comm.Bcast] waits, [Comm.Ibcast] returns a request
// that is already running, and [Comm.BcastInit] returns an inactive one, bound to
// the buffers' memory, for any number of runs by [Request.Start]. The nonblocking
// form reports a bad argument through its request.
//
// A buffer with a block for each of n peers is split evenly: block i starts at
// element i × count/n. An argument that is not significant on a rank is never
// looked at there, and may be the zero Buffer.
//
// # Windows
//
// A [Window] lets a rank read and change the memory of others, with no call from
// them, and lets the ranks of a node share a slice.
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
// arguments has sent nothing, so the other ranks of a collective go on waiting for
// this one: make the call again, or return the error and so end the job.
//
// A rank's death ends the job too, unless mpi_ft_enable is set: see [Survive].
package mpi
