package coll

// FailureObserver is a component that wants to know of deaths and revocation. One that
// waits only for messages and children needs none of that, since those fail by themselves.
// One that waits in any other way, as on shared memory, must let go when it is told: end
// each call on c that is waiting or would, with cause.
//
// The methods are called only under mpi_ft_enable, inside the engine, while the component's
// module on c is enabled. c is the Comm that Query was given. What happened before the
// module was enabled is told too.
type FailureObserver interface {
	// PeerDied is called once for each member of c that dies. On a sub-communicator it is
	// also called, with a peer of -1, for the others of the application's communicator,
	// since their death may keep a living peer from a call. cause matches errs.ErrProcFailed.
	PeerDied(c *Comm, peer int, cause error)
	// Revoked is called at most once. cause matches errs.ErrRevoked.
	Revoked(c *Comm, cause error)
}
