//go:build cluster && linux

package cluster_test

import (
	"strings"
	"testing"
)

const (
	useTLS    = "btl_tcp_tls=true"
	jobSecret = "MICA_JOB_SECRET=0123456789abcdef"
)

func TestTLSAcrossHosts(t *testing.T) {
	h := newHosts(t)
	out := h.launch(2, useTLS, "btl_base_verbose=100").with(jobSecret, built("probe"), "survey").
		mustSucceed(t, "rank 0 uses [self shm tcp tcp]", "tls=true")
	if _, secret, _ := strings.Cut(jobSecret, "="); strings.Contains(out, "tls=false") || strings.Contains(out, secret) {
		t.Errorf("the log shows a plain connection, or the secret:\n%s", out)
	}
	checkHeat(t, h.launch(2, useTLS))

	onRank1 := func(variable string) command {
		return command{"sh", "-c", `[ $PMI_RANK = 0 ] || export "$1"; exec "$0" survey`, built("probe"), variable}
	}
	h.launch(1).with(onRank1("OMPI_MCA_"+useTLS)...).mustFail(t, "btl_tcp_tls is true on rank 1 and false on rank 0")
	h.launch(1, useTLS).with(onRank1(jobSecret)...).mustFail(t, "ranks 0 and 1 do not have the same MICA_JOB_SECRET")
}

func TestVanishedHostUnderTLS(t *testing.T) {
	h := newHosts(t)
	h.link("ib0", "10.8.0.$n/24")
	h.launch(1, useTLS, "btl_tcp_if_include=ib0", "btl_tcp_peer_timeout=2s").with(built("probe"), "vanish-sending").with(h.unplug("ib0")...).
		mustFail(t, "rank 0 lost its peer", "btl_tcp_peer_timeout=2s")
}

func TestStoppedRankIsNoFailureUnderTLS(t *testing.T) {
	newHosts(t).launch(1, useTLS, "btl_tcp_peer_timeout=2s").with(built("probe"), "stop").mustSucceed(t, "rank 1 received everything")
}
