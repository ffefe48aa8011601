package pmi

import (
	"bytes"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/mica-mpi/mica/framework/boot/pmiwire"
)

// scriptedConn plays back a launcher's replies and checks the requests' shape.
type scriptedConn struct {
	net.Conn
	t       *testing.T
	replies io.Reader
}

func (c scriptedConn) Read(p []byte) (int, error)      { return c.replies.Read(p) }
func (c scriptedConn) SetReadDeadline(time.Time) error { return nil }

func (c scriptedConn) Write(p []byte) (int, error) {
	if len(p) >= pmiwire.MaxPutBytes || strings.Index(string(p), "\n") != len(p)-1 {
		c.t.Errorf("a request is not one line of under %d bytes: %q", pmiwire.MaxPutBytes, p)
	}
	return len(p), nil
}

func FuzzClient(f *testing.F) {
	f.Add("cmd=initack\ncmd=set size=2\ncmd=set rank=1\ncmd=set debug=0\ncmd=response_to_init\ncmd=my_kvsname kvsname=k\n" +
		"cmd=put_result\ncmd=put_result\ncmd=barrier_out\ncmd=get_result value=mAA\ncmd=get_result value=zAA\n")
	f.Fuzz(func(t *testing.T, replies string) {
		if strings.Contains(replies, pmiwire.ReportFDField) {
			t.Skip("the client would take over a descriptor of the test process")
		}
		c := newClient(scriptedConn{t: t, replies: strings.NewReader(replies)}, 0, 0)
		if c.learnPlace(0, 0) != nil || c.handshake(0, true) != nil {
			return
		}
		if c.Rank() < 0 || c.Rank() >= c.Size() {
			t.Errorf("accepted rank %d of %d", c.Rank(), c.Size())
		}
		if c.Put("k", make([]byte, 1000)) != nil || c.Barrier(0) != nil {
			return
		}
		if value, found, err := c.Get("k"); (err != nil || !found) && value != nil {
			t.Errorf("Get returned %q with found %v and error %v", value, found, err)
		}
	})
}

func FuzzValuesThroughTheServer(f *testing.F) {
	f.Add("", []byte{}, uint8(0))
	f.Add("a key=\n", []byte("a value \\\n"), uint8(200))
	f.Fuzz(func(t *testing.T, key string, piece []byte, repeats uint8) {
		_, clients := startJob(t, 1)
		c, value := clients[0], bytes.Repeat(piece[:min(len(piece), 64)], int(repeats))
		if err := errors.Join(c.Put(key, value), c.Barrier(0)); err != nil {
			t.Fatal(err)
		}
		if got, found, err := c.Get(key); !found || !bytes.Equal(got, value) {
			t.Errorf("got %q, found %v, error %v", got, found, err)
		}
		if _, found, err := c.Get(key + "."); found || err != nil {
			t.Errorf("another key: found %v, error %v", found, err)
		}
	})
}
