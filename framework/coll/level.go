package coll

// Level is a sub-communicator on which a module runs children.
type Level struct {
	// Name says what it spans, as in "across the nodes".
	Name string
	// Members is as for [Comm.Subcomm].
	Members []int
}
