package relay

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mica-mpi/mica/framework/coll/colltest"
	"github.com/mica-mpi/mica/mpi"
)

func TestConformance(t *testing.T) {
	colltest.Check(t, "relay")
}

func TestSegmentsSmallerThanAnElement(t *testing.T) {
	suite := colltest.Suite{Ranks: []int{2, 3}, SegmentBytes: []int{16}}
	suite.Check(t, "relay", mpi.WithParam("coll_relay_segment_bytes", "3"))
}

func TestMetricCountsSegments(t *testing.T) {
	registry := prometheus.NewRegistry()
	err := mpi.Run(3, func(world *mpi.Comm) error {
		if err := world.Allreduce(mpi.InPlace, mpi.Slice(make([]int64, 300)), mpi.Sum); err != nil {
			return err
		}
		if err := world.Barrier(); err != nil || world.Rank() != 0 {
			return err
		}
		families, err := registry.Gather()
		var segments float64
		for _, family := range families {
			if family.GetName() == "relay_segments_total" {
				for _, series := range family.GetMetric() {
					segments += series.GetCounter().GetValue()
				}
			}
		}
		if segments != 9 {
			t.Errorf("counted %v segments, want 3 on each of 3 ranks", segments)
		}
		return err
	}, mpi.WithRegisterer(registry), mpi.WithParam("coll_relay_segment_bytes", "1k"))
	if err != nil {
		t.Fatal(err)
	}
}
