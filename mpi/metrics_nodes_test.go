package mpi_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

func TestEveryRankListsAllTargets(t *testing.T) {
	const variable, ranks = "MICA_TEST_PORT", 3
	body := func(c *mpi.Comm) error {
		first, _ := strconv.Atoi(os.Getenv(variable))
		text, err := httpText(fmt.Sprintf("http://127.0.0.1:%d/targets", first+c.Rank()))
		var groups []struct{ Targets []string }
		if err := errors.Join(err, json.Unmarshal([]byte(text), &groups), equal("the number of targets", len(groups), ranks)); err != nil {
			return err
		}
		for rank, group := range groups {
			page, getErr := httpText("http://" + group.Targets[0] + "/metrics")
			err = errors.Join(err, getErr, mentionsAll(page, fmt.Sprintf(`mica_rank_info{rank="%d",`, rank)))
		}
		return err
	}
	if !testjob.IsRank() {
		t.Setenv(variable, strconv.Itoa(consecutivePorts(t, ranks)))
		runGoroutines(t, ranks, body, mpi.WithParam("metrics_address", os.Getenv(variable)), mpi.WithNodes(0, 1, 1))
	}
	testjob.Run(t, ranks, body, "metrics_address="+os.Getenv(variable))
}

func TestMetricsSayWhereRanksAndLinksAre(t *testing.T) {
	host, err := os.Hostname()
	if err != nil {
		t.Fatal(err)
	}
	registry := prometheus.NewPedanticRegistry()
	labelled := prometheus.WrapRegistererWith(prometheus.Labels{"host": "mine", "node": "mine"}, registry)
	const bytes = 100_000
	runGoroutines(t, 3, func(c *mpi.Comm) error {
		message := mpi.Slice(make([]byte, bytes))
		if c.Rank() > 0 {
			return errorOf(c.Recv(message, 0, 0))
		}
		if err := errors.Join(c.Send(message, 1, 0), c.Send(message, 2, 0)); err != nil || runtime.GOOS != "linux" {
			return err
		}
		return metricReaches(registry, "mica_btl_tcp_acknowledged_bytes_total rank=0 peer_node=1", 2*bytes)
	}, mpi.WithRegisterer(labelled), mpi.WithNodes(0, 1, 1))
	if err := metricsAre(registry, map[string]float64{
		"mica_rank_info rank_host=" + host:                         3,
		"mica_rank_info rank=0 rank_node=0":                        1,
		"mica_rank_info rank_node=1":                               2,
		"mica_btl_tcp_acknowledged_bytes_total rank=1 peer_node=1": 0,
	}); err != nil {
		t.Error(err)
	}
}
