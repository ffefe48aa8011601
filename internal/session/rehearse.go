package session

// Rehearse runs a job of goroutines whose components take the ranks for processes
// of one node, and so choose as they would under mpirun. It serves no metrics,
// and prints no counters or parameters.
func Rehearse(size int, options Options, body func(*Session) error) error {
	options.rehearsal = true
	return RunGoroutines(size, options, body)
}
