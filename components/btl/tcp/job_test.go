package tcp_test

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

// Under -race, this fails unless the detector sees the order that messages give.
func TestMessagesOrderMemory(t *testing.T) {
	const ranks, rounds = 4, 25
	turns := 0
	err := mpi.Run(ranks, func(world *mpi.Comm) error {
		for round := range ranks * rounds {
			if round%ranks == world.Rank() {
				turns++
			}
			if err := world.Barrier(); err != nil {
				return err
			}
		}
		if got := world.Transport((world.Rank() + 1) % ranks); got != "tcp" {
			return fmt.Errorf("the transport is %q", got)
		}
		return nil
	}, mpi.WithParam("btl", "tcp"), mpi.WithParam("btl_tcp_if_include", "absent0"))
	if err != nil || turns != ranks*rounds {
		t.Errorf("%d turns, error %v", turns, err)
	}
}

func TestGoroutineRanksListenOnlyForTCP(t *testing.T) {
	for list, want := range map[string]bool{"": false, "tcp": true} {
		var log strings.Builder
		err := mpi.Run(3, (*mpi.Comm).Barrier, mpi.WithParam("btl", list),
			mpi.WithParam("btl_base_verbose", "10"), mpi.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
		if err != nil || strings.Contains(log.String(), "addresses=127.0.0.1:") != want {
			t.Errorf("btl=%q: error %v, and the log:\n%s", list, err, &log)
		}
	}
}

func TestBothListsFailTheStart(t *testing.T) {
	err := mpi.Run(2, (*mpi.Comm).Barrier, mpi.WithParam("btl_tcp_if_include", "eth0"), mpi.WithParam("btl_tcp_if_exclude", "lo"))
	if !errors.Is(err, mpi.ErrArg) || !strings.Contains(err.Error(), "btl_tcp_if_exclude") {
		t.Errorf("got %v", err)
	}
}

func TestGoroutineRanksNeedAPortEach(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	full := []mpi.Option{
		mpi.WithParam("btl_tcp_port_min_v4", strconv.Itoa(taken.Addr().(*net.TCPAddr).Port)), mpi.WithParam("btl_tcp_port_range_v4", "1"),
	}
	if err := mpi.Run(2, (*mpi.Comm).Barrier, full...); err != nil {
		t.Errorf("a job that does not use tcp gave %v", err)
	}
	err = mpi.Run(2, (*mpi.Comm).Barrier, append(full, mpi.WithParam("btl", "tcp"))...)
	if !errors.Is(err, mpi.ErrArg) || !strings.Contains(err.Error(), "btl_tcp_port_range_v4") {
		t.Errorf("got %v", err)
	}
}

func TestAShortSecretFailsTheStartUnderTLS(t *testing.T) {
	t.Setenv("MICA_JOB_SECRET", "hunter2")
	err := mpi.Run(2, (*mpi.Comm).Barrier, mpi.WithParam("btl_tcp_tls", "true"))
	if !errors.Is(err, mpi.ErrArg) || !strings.Contains(err.Error(), "MICA_JOB_SECRET has fewer than 16 bytes") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
