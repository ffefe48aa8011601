package secretconn

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var secret = []byte("0123456789abcdef")

func connected(t *testing.T) (client, server net.Conn) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if client, err = net.Dial("tcp", listener.Addr().String()); err != nil {
		t.Fatal(err)
	}
	if server, err = listener.Accept(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close(); server.Close() })
	return client, server
}

type outcome struct {
	conn *tls.Conn
	err  error
}

func serve(conn net.Conn) <-chan outcome {
	done := make(chan outcome, 1)
	go func() {
		secured, err := Server(conn, secret, "test")
		done <- outcome{secured, err}
	}()
	return done
}

// recorder keeps what passes in either direction.
type recorder struct {
	net.Conn
	wire bytes.Buffer
}

func (r *recorder) Write(p []byte) (int, error) {
	return io.MultiWriter(&r.wire, r.Conn).Write(p)
}

func (r *recorder) Read(p []byte) (int, error) { return io.TeeReader(r.Conn, &r.wire).Read(p) }

func TestDataTravelsEncrypted(t *testing.T) {
	near, far := connected(t)
	served, recorded := serve(far), &recorder{Conn: near}
	client, err := Client(recorded, secret, "test")
	server := <-served
	if err := errors.Join(err, server.err); err != nil {
		t.Fatal(err)
	}
	sent := []byte("a message in plain words")
	got := make([]byte, len(sent))
	if _, err := client.Write(sent); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadFull(server.conn, got); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("got %q, %v", got, err)
	}
	if wire := recorded.wire.Bytes(); bytes.Contains(wire, sent) || bytes.Contains(wire, secret) {
		t.Error("the message or the secret is on the wire")
	}
	if version := client.ConnectionState().Version; version != tls.VersionTLS13 {
		t.Error(tls.VersionName(version))
	}
}

func TestBothEndsRefuseAMismatch(t *testing.T) {
	for _, tc := range []struct{ secret, purpose string }{{"fedcba9876543210", "test"}, {string(secret), "other"}} {
		near, far := connected(t)
		served := serve(far)
		_, err := Client(near, []byte(tc.secret), tc.purpose)
		if server := <-served; !errors.Is(err, ErrWrongSecret) || !errors.Is(server.err, ErrWrongSecret) {
			t.Errorf("%v: the client has %v, and the server %v", tc, err, server.err)
		}
	}
}

// plainServer is TLS with no secret.
func plainServer(t *testing.T, conn net.Conn) *tls.Conn {
	t.Helper()
	certificate, err := throwAwayCertificate()
	if err != nil {
		t.Fatal(err)
	}
	return tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{certificate}})
}

func forward(to io.Writer, from io.Reader) { _, _ = io.Copy(to, from) }

func TestAProofServesOnlyItsOwnSession(t *testing.T) {
	near, proxyIn := connected(t)
	proxyOut, far := connected(t)
	in, out := plainServer(t, proxyIn), tls.Client(proxyOut, &tls.Config{InsecureSkipVerify: true})
	go forward(out, in)
	go forward(in, out)
	served := serve(far)
	_, err := Client(near, secret, "test")
	if server := <-served; !errors.Is(err, ErrWrongSecret) || !errors.Is(server.err, ErrWrongSecret) {
		t.Errorf("through a proxy that ends TLS, the client has %v, and the server %v", err, server.err)
	}
}

func TestAnEchoIsNoProof(t *testing.T) {
	near, far := connected(t)
	echo := plainServer(t, far)
	go forward(echo, echo)
	if _, err := Client(near, secret, "test"); !errors.Is(err, ErrWrongSecret) {
		t.Error(err)
	}
}

func TestOlderTLSIsRefused(t *testing.T) {
	near, far := connected(t)
	served := serve(far)
	err := tls.Client(near, &tls.Config{InsecureSkipVerify: true, MaxVersion: tls.VersionTLS12}).Handshake()
	if server := <-served; err == nil || server.err == nil {
		t.Errorf("the client has %v, and the server %v", err, server.err)
	}
}

func TestTheDeadlineEndsAHandshake(t *testing.T) {
	_, far := connected(t)
	_ = far.SetDeadline(time.Now().Add(time.Millisecond))
	if server := <-serve(far); !errors.Is(server.err, os.ErrDeadlineExceeded) {
		t.Error(server.err)
	}
}

func TestAnEmptySecretIsRefused(t *testing.T) {
	near, _ := connected(t)
	if _, err := Client(near, nil, "test"); err == nil {
		t.Error("it was accepted")
	}
}
