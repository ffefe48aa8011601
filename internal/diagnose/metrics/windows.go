package metrics

import (
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
)

// WindowOperation is a kind of one-sided access.
type WindowOperation uint8

// The kinds. Fetches and swaps count as Accumulate.
const (
	Put WindowOperation = iota
	Get
	Accumulate
)

var windowOperations = [...]string{Put: "put", Get: "get", Accumulate: "accumulate"}

// Windows has one rank's figures for each osc component that has served it. A nil Windows
// keeps nothing.
type Windows struct{ byComponent sync.Map }

// WindowUsage is the figures of one component. A nil WindowUsage counts nothing.
type WindowUsage struct {
	windows, memoryBytes atomic.Int64
	movedBytes           [len(windowOperations)]atomic.Int64
}

// Of returns the figures of a component.
func (w *Windows) Of(component string) *WindowUsage {
	if w == nil {
		return nil
	}
	usage, _ := w.byComponent.LoadOrStore(component, new(WindowUsage))
	return usage.(*WindowUsage)
}

// Add counts windows that are made or freed, with the bytes of this rank's parts.
func (u *WindowUsage) Add(windows, bytes int) {
	if u != nil {
		u.windows.Add(int64(windows))
		u.memoryBytes.Add(int64(bytes))
	}
}

// Moved counts an access that this rank has started.
func (u *WindowUsage) Moved(operation WindowOperation, bytes int) {
	if u != nil {
		u.movedBytes[operation].Add(int64(bytes))
	}
}

func (w *Windows) collect(out chan<- prometheus.Metric) {
	if w == nil {
		return
	}
	for key, value := range w.byComponent.Range {
		component, usage := key.(string), value.(*WindowUsage)
		out <- windows.sample(float64(usage.windows.Load()), component)
		out <- windowMemory.sample(float64(usage.memoryBytes.Load()), component)
		for i, operation := range windowOperations {
			out <- windowBytes.sample(float64(usage.movedBytes[i].Load()), operation, component)
		}
	}
}
