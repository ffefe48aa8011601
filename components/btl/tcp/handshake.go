package tcp

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/mica-mpi/mica/errs"
)

// Each end proves that it knows the job's secret by signing both ranks and both
// ends' fresh nonces, so that a proof serves no other connection:
//
//	dialer   → magic, its rank, its nonce
//	acceptor → its nonce, its proof
//	dialer   → its proof
//
// A dialer with btl_tcp_tls sends tlsMagic instead, and the rest runs under TLS:
//
//	acceptor → startTLS
//	both     → package secretconn's handshake
//
// Two ranks may dial each other at once, and at several addresses. The lower
// rank picks the one connection that is used, before any frame is sent:
//
//	higher → ready: it will not hang up
//	lower  → keep or drop
//
// An acceptor that cannot keep the connection answers the dialer's proof with refuse,
// a byte for the length of its reason, and that text.
const (
	magic      = "mica/tcp/1\r\n"
	tlsMagic   = "mica/tls/1\r\n"
	nonceBytes = 32
	helloBytes = len(magic) + 4 + nonceBytes

	roleDialer, roleAcceptor = 'D', 'A'
	ready, keep, drop        = 'R', 'K', 'X'
	refuse, startTLS         = 'F', 'T'
)

var (
	errUnauthenticated = errors.New("another program or rank answers there")
	errOtherTLSSetting = errors.New("the peer has another btl_tcp_tls")
	errRedundant       = errors.New("the peer kept another connection")
)

// identity is a rank's place in its job.
type identity struct {
	rank, size int
	secret     []byte
	tlsKey     []byte // nil without TLS
}

func (id identity) magic() string {
	if id.tlsKey != nil {
		return tlsMagic
	}
	return magic
}

func (id identity) proof(role byte, acceptor int, hello, acceptorNonce []byte) []byte {
	mac := hmac.New(sha256.New, id.secret)
	mac.Write(binary.LittleEndian.AppendUint32([]byte{role}, uint32(acceptor)))
	mac.Write(hello)
	mac.Write(acceptorNonce)
	return mac.Sum(nil)
}

func newNonce() []byte {
	nonce := make([]byte, nonceBytes)
	_, _ = rand.Read(nonce) // never fails
	return nonce
}

func readBytes(r io.Reader, n int) ([]byte, error) {
	b := make([]byte, n)
	_, err := io.ReadFull(r, b)
	return b, err
}

// authenticateAsDialer is the dialer's side of the proof.
func (id identity) authenticateAsDialer(conn io.ReadWriter, peer int) error {
	hello := append(binary.LittleEndian.AppendUint32([]byte(id.magic()), uint32(id.rank)), newNonce()...)
	if _, err := conn.Write(hello); err != nil {
		return err
	}
	reply, err := readBytes(conn, nonceBytes+sha256.Size)
	if err != nil {
		return err
	}
	nonce, proof := reply[:nonceBytes], reply[nonceBytes:]
	if !hmac.Equal(proof, id.proof(roleAcceptor, peer, hello, nonce)) {
		return errUnauthenticated
	}
	_, err = conn.Write(id.proof(roleDialer, peer, hello, nonce))
	return err
}

// authenticateAsAcceptor is the acceptor's side of the proof, and returns the dialer's rank.
// It answers any well-formed hello, so that a rank which has dialed the wrong
// address learns so at once. The rank is also valid beside errOtherTLSSetting.
func (id identity) authenticateAsAcceptor(conn io.ReadWriter) (peer int, err error) {
	hello, err := readBytes(conn, helloBytes)
	if err != nil {
		return 0, err
	}
	theirMagic := string(hello[:len(magic)])
	if theirMagic != magic && theirMagic != tlsMagic {
		return 0, errUnauthenticated
	}
	nonce := newNonce()
	if _, err := conn.Write(append(nonce, id.proof(roleAcceptor, id.rank, hello, nonce)...)); err != nil {
		return 0, err
	}
	proof, err := readBytes(conn, sha256.Size)
	if err != nil {
		return 0, err
	}
	peer = int(binary.LittleEndian.Uint32(hello[len(magic):]))
	if !hmac.Equal(proof, id.proof(roleDialer, id.rank, hello, nonce)) || uint(peer) >= uint(id.size) || peer == id.rank {
		return 0, errUnauthenticated
	}
	if theirMagic != id.magic() {
		return peer, errOtherTLSSetting
	}
	return peer, nil
}

// agree decides whether conn is the pair's connection. claim succeeds only once
// for each peer; if it did here, claimed is true even beside an error.
func (id identity) agree(conn io.ReadWriter, peer int, claim func() bool) (claimed bool, err error) {
	if id.rank > peer {
		if _, err := conn.Write([]byte{ready}); err != nil {
			return false, err
		}
	}
	word, err := readBytes(conn, 1)
	if err != nil {
		return false, err
	}
	switch {
	case word[0] == refuse:
		err := readRefusal(conn)
		return errors.Is(err, errs.ErrArg) && claim(), err
	case id.rank > peer && word[0] == keep && claim():
		return true, nil
	case id.rank < peer && word[0] == ready && claim():
		_, err := conn.Write([]byte{keep})
		return true, err
	case id.rank < peer:
		_, _ = conn.Write([]byte{drop}) // hanging up says the same
	}
	return false, errRedundant
}

func writeRefusal(w io.Writer, reason string) error {
	reason = reason[:min(len(reason), math.MaxUint8)]
	_, err := w.Write(append([]byte{refuse, byte(len(reason))}, reason...))
	return err
}

// readRefusal returns the reason as an error that matches errs.ErrArg, or why it could not be read.
func readRefusal(r io.Reader) error {
	length, err := readBytes(r, 1)
	if err != nil {
		return err
	}
	reason, err := readBytes(r, int(length[0]))
	if err != nil {
		return err
	}
	return errs.New(errs.ErrArg, "%s", reason)
}
