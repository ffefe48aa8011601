//go:build cluster && linux

package cluster_test

import "testing"

// Only processes have shared memory, and so sm, beneath han.
func TestHanConformsAcrossHosts(t *testing.T) {
	h := newHosts(t)
	h.launch(2, "coll_base_verbose=10", "coll_han_pipeline_threshold=256", "coll_han_allreduce_segsize=64").
		with(built("conform"), "han").mustSucceed(t, "component=han priority=35", "component=sm priority=40")
}
