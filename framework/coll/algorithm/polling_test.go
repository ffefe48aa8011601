package algorithm_test

import (
	"testing"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/coll/algorithm"
	"github.com/mica-mpi/mica/internal/job"
	"github.com/mica-mpi/mica/internal/opaque"
	"github.com/mica-mpi/mica/internal/progress"
)

func TestServerIsPolledOnlyWhileItServes(t *testing.T) {
	engine := progress.Start(progress.Config{})
	defer engine.Stop()
	pollers := 0
	var box opaque.Box[job.Component]
	*box.Open() = job.Component{Engine: engine, AddSource: func(*progress.Source) func() {
		pollers++
		return func() { pollers-- }
	}}
	expect := func(when string, want int) {
		t.Helper()
		var got int
		engine.Do(func() { got = pollers })
		if got != want {
			t.Errorf("%s: %d pollers, want %d", when, got, want)
		}
	}

	server := algorithm.NewServer((*framework.Env)(&box))
	for range 2 {
		expect("serving none", 0)
		_, releaseFirst := server.Serve(nil, nil)
		_, releaseSecond := server.Serve(nil, nil)
		expect("serving two", 1)
		releaseFirst()
		expect("serving one", 1)
		releaseSecond()
	}
	expect("at the end", 0)
}
