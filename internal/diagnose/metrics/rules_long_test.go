//go:build long

package metrics

import (
	"os/exec"
	"testing"
)

func TestPromtoolPassesTheShippedRules(t *testing.T) {
	for _, args := range [][]string{{"check", "config", "prometheus.yml"}, {"test", "rules", "rules_test.yml"}} {
		promtool := exec.CommandContext(t.Context(), "promtool", args...)
		promtool.Dir = "../../../deploy/monitoring"
		if out, err := promtool.CombinedOutput(); err != nil {
			t.Errorf("%v: %v\n%s", promtool, err, out)
		}
	}
}
