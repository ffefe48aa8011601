// Package algorithm is the library of collective algorithms. Each is written
// once, as a builder of one rank's schedule, and serves the blocking,
// nonblocking and persistent forms alike. Choosing among them is left to the
// components.
//
// Every algorithm states its idea, what it needs and its cost, in these terms:
//
//	p   ranks of the local group; q of the remote one
//	n   bytes of the whole buffer; b of one block
//	α   the time of a message, β of a byte moved, γ of a byte reduced
//	lg  ⌈log₂ p⌉
//	p′  the largest power of two up to p
//
// A cost counts α for each round: each link of the longest chain of messages in
// which one is sent only after the last has arrived. It counts β for each byte
// through the busiest rank, in its busier direction, and γ likewise. Blocks are
// taken to be equal, and p to be above 1.
//
// An algorithm needs an intracommunicator unless its name starts with Inter.
// A reduction combines its operands in an order that the shape and tuning fix,
// gives all ranks the same bits, and keeps rank order unless it is said to
// need a commutative operator. Of the caller's memory, an algorithm writes only
// what the result replaces.
//
// # Names
//
// An algorithm for a regular operation also serves the v and w forms where its
// comment says so. These are the algorithms behind the names of the libnbc and
// tuned parameters, where the name does not tell:
//
//	iallgather linear            AllgatherDirect
//	ibcast chain                 BcastPipeline
//	ireduce chain                ReducePipeline
//	allgather linear             AllgatherGatherBcast
//	allgatherv default           AllgatherGatherBcast
//	reduce_scatter_block
//	  basic_linear               ReduceScatterNonoverlapping
//	  recursive_doubling         ReduceScatterRecursiveDoubling
//	  recursive_halving          ReduceScatterRecursiveHalving
//	  butterfly                  ReduceScatterButterfly
//
// Gatherv is served by [GatherLinear], Scatterv by [ScatterLinearNB], and
// Alltoallv and Alltoallw by [AlltoallLinear] or [AlltoallPairwise]. An
// algorithm tells a v or w form by the shape's lists of blocks.
package algorithm
