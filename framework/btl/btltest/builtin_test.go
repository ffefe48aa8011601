package btltest_test

import (
	"testing"

	"github.com/mica-mpi/mica/framework/btl/btltest"
	"github.com/mica-mpi/mica/mpi"
)

func TestSelf(t *testing.T)   { btltest.Check(t, "self") }
func TestInproc(t *testing.T) { btltest.Check(t, "inproc") }
func TestTCP(t *testing.T)    { btltest.Check(t, "tcp") }

func TestInprocWithInboxes(t *testing.T) {
	btltest.Check(t, "inproc", mpi.WithParam("btl_inproc_max_ring_ranks", "0"))
}

func TestTCPUnderTLS(t *testing.T) {
	btltest.Check(t, "tcp", mpi.WithParam("btl_tcp_tls", "true"), mpi.WithParam("btl_tcp_sndbuf", "100k"))
}

func TestTCPWithShortWrites(t *testing.T) {
	btltest.Check(t, "tcp", mpi.WithParam("btl_tcp_sndbuf", "100k"), mpi.WithParam("btl_tcp_eager_limit", "1000"))
}
