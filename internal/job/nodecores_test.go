package job

import (
	"testing"

	"github.com/mica-mpi/mica/internal/job/quota"
)

func TestQuotasCountAsCores(t *testing.T) {
	pod, first, second := quota.Limit{Group: 1, Cores: 3}, quota.Limit{Group: 2, Cores: 2}, quota.Limit{Group: 3, Cores: 2}
	for name, tc := range map[string]struct {
		ranks   [][]quota.Limit
		crowded bool
	}{
		"none":                  {[][]quota.Limit{nil, nil, nil}, false},
		"within one":            {[][]quota.Limit{{first}, {first}}, false},
		"beyond one":            {[][]quota.Limit{{first}, {first}, {first}, nil}, true},
		"within each of two":    {[][]quota.Limit{{first}, {first}, {second}, {second}}, false},
		"beyond their parent's": {[][]quota.Limit{{first, pod}, {first, pod}, {second, pod}, {second, pod}}, true},
	} {
		var node nodeCores
		for _, limits := range tc.ranks {
			node.add(place{Cores: coreSet{0xff}, Quotas: limits})
		}
		if got := len(tc.ranks) > node.count(); got != tc.crowded {
			t.Errorf("%s: crowded is %v", name, got)
		}
	}
}
