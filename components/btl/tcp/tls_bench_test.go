package tcp_test

import (
	"cmp"
	"crypto/tls"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/mica-mpi/mica/framework/secretconn"
	"github.com/mica-mpi/mica/mpi"
)

// BenchmarkTLS bounces 4 MiB between two ranks, and in turn over a bare crypto/tls
// connection. It reports the median time of one message each way, and their ratio.
func BenchmarkTLS(b *testing.B) {
	const warmUp = 10
	conns := bareTLS(b)
	var overMica, overBare []time.Duration
	err := mpi.Run(2, func(world *mpi.Comm) error {
		rank, message := world.Rank(), make([]byte, 4<<20)
		bounce := func(times *[]time.Duration, send, receive func() error) error {
			if rank == 1 {
				return cmp.Or(receive(), send())
			}
			start := time.Now()
			err := cmp.Or(send(), receive())
			*times = append(*times, time.Since(start)/2)
			return err
		}
		for range warmUp + b.N {
			err := cmp.Or(bounce(&overMica,
				func() error { return world.Send(mpi.Slice(message), 1-rank, 0) },
				func() error { _, err := world.Recv(mpi.Slice(message), 1-rank, 0); return err },
			), bounce(&overBare,
				func() error { _, err := conns[rank].Write(message); return err },
				func() error { _, err := io.ReadFull(conns[rank], message); return err },
			))
			if err != nil {
				return err
			}
		}
		return nil
	}, mpi.WithParam("btl", "tcp"), mpi.WithParam("btl_tcp_tls", "true"))
	if err != nil {
		b.Fatal(err)
	}
	median := func(times []time.Duration) float64 {
		return slices.Sorted(slices.Values(times[warmUp:]))[b.N/2].Seconds() * 1e6
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(overMica), "mica-µs")
	b.ReportMetric(median(overBare), "bare-µs")
	b.ReportMetric(median(overMica)/median(overBare), "mica/bare")
}

// bareTLS returns both ends of a connection over loopback.
func bareTLS(b *testing.B) (conns [2]*tls.Conn) {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	defer listener.Close()
	dialed, err := net.Dial("tcp", listener.Addr().String())
	check(err)
	b.Cleanup(func() { dialed.Close() })
	accepted, err := listener.Accept()
	check(err)
	b.Cleanup(func() { accepted.Close() })
	served := make(chan error, 1)
	go func() {
		var err error
		conns[1], err = secretconn.Server(accepted, []byte("a secret"), "")
		served <- err
	}()
	conns[0], err = secretconn.Client(dialed, []byte("a secret"), "")
	check(err)
	check(<-served)
	return conns
}
