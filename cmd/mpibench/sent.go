package main

import (
	"fmt"

	"github.com/prometheus/procfs"

	"github.com/mica-mpi/mica/mpi"
)

func sentBenchmark(timed *benchmark) *benchmark {
	counted := *timed
	counted.name, counted.unit, counted.gauge = "sent-"+timed.name, networkBytes, (*meter).sent
	return &counted
}

// sent returns the bytes that all nodes put on the network in one call. It asks the
// kernel, so that headers and retransmissions count.
func (m *meter) sent(w workload) (reading, error) {
	calls, err := m.growBatch(w)
	if err != nil {
		return reading{}, err
	}
	node, err := m.world.SplitShared(0)
	if err != nil {
		return reading{}, err
	}
	before, err := m.transmitted(node)
	if err == nil {
		err = w.run(calls)
	}
	if err != nil {
		return reading{}, err
	}
	after, err := m.transmitted(node)
	if err != nil {
		return reading{}, err
	}
	calls *= messagesPerCall(w)
	return reading{float64(after-before) / float64(calls), calls}, node.Free()
}

// transmitted returns all that the nodes' interfaces but loopback have sent, once
// every rank has received what it expects.
func (m *meter) transmitted(node *mpi.Comm) (bytes uint64, err error) {
	if err := m.world.Barrier(); err != nil {
		return 0, err
	}
	if node.Rank() == 0 {
		var devices procfs.NetDev
		proc, err := procfs.NewDefaultFS()
		if err == nil {
			devices, err = proc.NetDev()
		}
		if err != nil {
			return 0, fmt.Errorf("counting bytes needs Linux's /proc/net/dev: %w", err)
		}
		delete(devices, "lo")
		bytes = devices.Total().TxBytes
	}
	return mpi.AllreduceValue(m.world, bytes, mpi.Sum)
}
