package job

import "sync"

// Process is what the ranks of a job have in common when one process holds them all.
// The zero value is ready for use.
type Process struct {
	// SharesNothing makes Shared answer as it does to processes.
	SharesNothing bool
	// Nodes, unless nil, has a label for each rank. Ranks with the same one share a node.
	Nodes []int

	shared sync.Map
}

// Goroutines reports whether all ranks are goroutines of this process.
func (j *Job) Goroutines() bool { return j.process != nil }

// Shared returns the job's one T for key, or nil if its ranks are processes.
func Shared[T any](j *Job, key string) *T {
	if j.process == nil || j.process.SharesNothing {
		return nil
	}
	value, found := j.process.shared.Load(key)
	if !found {
		value, _ = j.process.shared.LoadOrStore(key, new(T))
	}
	if t, ok := value.(*T); ok {
		return t
	}
	return new(T) // the caller has asked for two types, which therefore share nothing
}
