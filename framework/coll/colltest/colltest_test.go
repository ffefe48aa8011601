package colltest_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/colltest"
	"github.com/mica-mpi/mica/mpi"
)

// libnbc alone fills every slot, so this reaches all of the oracle.
func TestEverySlot(t *testing.T) {
	ranks := []int{1, 2, 5}
	if testing.Short() {
		ranks = []int{2}
	}
	colltest.Suite{Ranks: ranks, SegmentBytes: []int{64}, KeepsInput: true}.Check(t, "libnbc", mpi.WithParam("coll", "libnbc"))
}

func TestCheckCommTakesAnIntercommunicator(t *testing.T) {
	err := mpi.Run(5, func(world *mpi.Comm) error {
		parity := world.Rank() % 2
		local, err := world.Split(parity, 0)
		if err != nil {
			return err
		}
		inter, err := local.IntercommCreate(0, world, 1-parity, 0)
		if err != nil {
			return err
		}
		suite := colltest.Suite{Forms: []coll.Form{coll.Nonblocking}, SegmentBytes: []int{64}}
		return cmp.Or(suite.CheckComm(inter, "libnbc"), inter.Free(), local.Free())
	})
	if err != nil {
		t.Error(err)
	}
}

func TestASuiteThatWouldCheckLessThanItSaysIsRefused(t *testing.T) {
	for want, suite := range map[string]colltest.Suite{
		"Ranks [2 0]":       {Ranks: []int{2, 0}},
		"SegmentBytes [-1]": {SegmentBytes: []int{-1}},
		"Timeout -1ns":      {Timeout: -1},
		"Forms [3]":         {Forms: []coll.Form{3}},
		"serves none":       {Ranks: []int{1}, Forms: []coll.Form{coll.Persistent}},
		"serves scan in":    {Ranks: []int{1}, Operations: []coll.Operation{coll.Bcast, coll.Scan}},
	} {
		err := suite.Run("adapt", mpi.WithParam("coll_adapt_priority", "100"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %q", err, want)
		}
	}
}
