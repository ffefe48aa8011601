package metrics

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// Job is the ranks of one job that share a process. Their final values stay in
// the application's registry until a later job takes their place, all at once.
type Job struct {
	mu    sync.Mutex
	ended []*Exporter
}

// Exporter is one rank's collectors, in a registry of its own and in the
// application's. It is the prometheus.Registerer of the rank's components.
type Exporter struct {
	job         *Job
	labels      prometheus.Labels
	own         *prometheus.Registry
	application prometheus.Registerer
	stopServing func()

	mu       sync.Mutex
	wrappers []*wrapper // the rank's Collector first
	ended    bool
}

// Export registers a rank's collector. application may be nil.
func Export(job *Job, rank int, c Collector, application prometheus.Registerer) (*Exporter, error) {
	if application == nil {
		application = prometheus.WrapRegistererWith(nil, nil) // accepts all, keeps nothing
	}
	e := &Exporter{
		job: job, labels: prometheus.Labels{"rank": strconv.Itoa(rank)},
		own: prometheus.NewRegistry(), application: application, stopServing: func() {},
	}
	err := e.add(c)
	if earlier := alreadyRegistered(err); earlier != nil {
		earlier.job.unregisterEnded()
		err = e.add(c)
	}
	switch {
	case alreadyRegistered(err) != nil:
		return nil, fmt.Errorf("it holds rank %d of another live session; give each job a label of its own with prometheus.WrapRegistererWith", rank)
	case err != nil:
		return nil, err
	}
	return e, nil
}

// alreadyRegistered returns the wrapper that made a registration fail, or nil.
func alreadyRegistered(err error) *wrapper {
	taken, _ := errors.AsType[prometheus.AlreadyRegisteredError](err)
	m, _ := taken.ExistingCollector.(*wrapper)
	return m
}

func (e *Exporter) add(c prometheus.Collector) error {
	m := newWrapper(e.job, e.labels, c)
	if err := e.own.Register(m); err != nil {
		return err
	}
	if err := e.application.Register(m); err != nil {
		m.unregisterFrom(e.own)
		return err
	}
	e.wrappers = append(e.wrappers, m)
	return nil
}

// Register implements prometheus.Registerer. After End it does nothing.
func (e *Exporter) Register(c prometheus.Collector) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ended {
		return nil
	}
	err := e.add(c)
	if m := alreadyRegistered(err); slices.Contains(e.wrappers, m) {
		return prometheus.AlreadyRegisteredError{ExistingCollector: m.original, NewCollector: c}
	}
	return err
}

// MustRegister implements prometheus.Registerer.
func (e *Exporter) MustRegister(collectors ...prometheus.Collector) {
	for _, c := range collectors {
		if err := e.Register(c); err != nil {
			panic(err)
		}
	}
}

// Unregister implements prometheus.Registerer. After End it does nothing.
func (e *Exporter) Unregister(c prometheus.Collector) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ended {
		return false
	}
	probe := newWrapper(e.job, e.labels, c)
	i := slices.IndexFunc(e.wrappers, func(m *wrapper) bool { return m.identity() == probe.identity() })
	if i < 0 || !e.own.Unregister(probe) {
		return false
	}
	e.wrappers[i].unregisterFrom(e.application)
	e.wrappers = slices.Delete(e.wrappers, i, i+1)
	return true
}

// End stops serving and freezes every collector. None is called afterwards.
func (e *Exporter) End() {
	e.stopServing()
	e.mu.Lock()
	e.ended = true
	e.mu.Unlock()
	for _, m := range e.wrappers {
		m.freeze()
	}
	e.job.mu.Lock()
	defer e.job.mu.Unlock()
	e.job.ended = append(e.job.ended, e)
}

// unregisterEnded takes the ranks that have ended out of the application's registry.
func (j *Job) unregisterEnded() {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, e := range j.ended {
		// In reverse, since a later job registers the rest as soon as its first collector is accepted.
		for _, m := range slices.Backward(e.wrappers) {
			m.unregisterFrom(e.application)
		}
	}
	j.ended = nil
}
