//go:build cluster && linux

package cluster_test

import "testing"

// Here each node's segment is a mapping, and far origins meet near ones in it.
func TestWindowsConformAcrossHosts(t *testing.T) {
	newHosts(t).launch(2, "osc_base_verbose=10").with(built("conform"), "osc/pt2pt").mustSucceed(t, "component=pt2pt priority=10")
}
