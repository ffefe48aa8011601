package libnbc

import (
	"strings"
	"testing"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/algorithm"
	"github.com/mica-mpi/mica/framework/coll/schedule"
)

func TestLastRowServesEveryCall(t *testing.T) {
	awkward := algorithm.Shape{Scalars: schedule.Scalars{Size: 7}}
	for op := range coll.Operations() {
		last := defaults[op][len(defaults[op])-1]
		if why := last.choice.Algorithm.Unmet(awkward, last.choice.Tuning); why != "" || last.ranksBelow != all || last.bytesBelow != all {
			t.Errorf("%v ends with %+v %s", op, last, why)
		}
	}
}

func TestMenusNameTheirAlgorithms(t *testing.T) {
	renamed := strings.NewReplacer("Direct", "Linear", "Pipeline", "Chain")
	for op, menu := range menus {
		for _, choice := range menu {
			if !strings.EqualFold(renamed.Replace(choice.Algorithm.String()), op.String()+strings.ReplaceAll(choice.Name, "_", "")) {
				t.Errorf("%v %s runs %v", op, choice.Name, choice.Algorithm)
			}
		}
	}
}
