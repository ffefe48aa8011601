package main

import (
	"strings"
	"testing"
)

func TestWindowsValidate(t *testing.T) {
	for _, component := range []string{"sm", "pt2pt"} {
		out := succeed(t, 3, "--mca", "osc", component, "--validate", "--format", "csv", "windows:0,1000")
		const heading, sized, sizeless = 1, 3, 2
		if got := strings.Count(out, "\n"); got != heading+2*sized+sizeless {
			t.Errorf("osc %s gave %d lines:\n%s", component, got, out)
		}
	}
}
