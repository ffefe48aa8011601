// Package secretconn secures a connection between two processes that share a secret,
// with no certificates to manage.
//
// The ends run TLS 1.3 with a throw-away certificate, which nobody checks. Then each sends
// an HMAC-SHA256, keyed by the secret, of its role and of keying material exported from
// that TLS session (RFC 8446, section 7.5). Someone in the middle holds two sessions with
// different material, so a proof from one is of no use in the other.
//
// The client proves first, so connecting reveals nothing. An attacker that poses as
// the server can test guesses against the client's proof, so the secret must be random.
package secretconn

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"

	"github.com/mica-mpi/mica/internal/envvar"
)

const (
	// SecretVariable is the environment variable in which a user gives a job its secret.
	SecretVariable = envvar.JobSecret
	// MinSecretBytes is the length of the shortest secret that a component should accept from a user.
	MinSecretBytes = 16
)

// ErrWrongSecret says that the other end speaks this protocol, but has another secret or
// purpose, or that someone is in the middle. Both ends get it.
var ErrWrongSecret = errors.New("the two ends do not have the same secret")

const (
	exporterLabel = "EXPORTER-mica-secretconn"
	clientRole    = "client"
	serverRole    = "server"
)

// Client secures conn, whose other end calls [Server] with the same secret and purpose.
// The purpose is any text, and keeps apart the protocols that share one secret.
//
// It blocks until conn's deadline, or until conn is closed. After an error the caller
// closes conn; otherwise it reads and writes only through the result.
func Client(conn net.Conn, secret []byte, purpose string) (*tls.Conn, error) {
	config := newConfig()
	config.InsecureSkipVerify = true // the proof stands in for the certificate
	secured := tls.Client(conn, config)
	own, expected, err := handshake(secured, secret, purpose, clientRole, serverRole)
	if err != nil {
		return nil, err
	}
	if _, err := secured.Write(own); err != nil {
		return nil, err
	}
	if err := readProof(secured, expected); err != nil {
		return nil, err
	}
	return secured, nil
}

// Server is the other end of [Client], on the same terms.
func Server(conn net.Conn, secret []byte, purpose string) (*tls.Conn, error) {
	certificate, err := throwAwayCertificate()
	if err != nil {
		return nil, err
	}
	config := newConfig()
	config.Certificates = []tls.Certificate{certificate}
	secured := tls.Server(conn, config)
	own, expected, err := handshake(secured, secret, purpose, serverRole, clientRole)
	if err != nil {
		return nil, err
	}
	if err := readProof(secured, expected); err != nil {
		if errors.Is(err, ErrWrongSecret) {
			_, _ = secured.Write(make([]byte, len(own))) // only so that the client can name the cause
		}
		return nil, err
	}
	if _, err := secured.Write(own); err != nil {
		return nil, err
	}
	return secured, nil
}

// newConfig uses P-256, as the certificate does. In a process that has just started, it
// is cheaper than Curve25519, whose tables Go computes at first use.
func newConfig() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, CurvePreferences: []tls.CurveID{tls.SecP256r1MLKEM768, tls.CurveP256},
		SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true,
	}
}

// handshake runs TLS's handshake, and returns the proofs of both ends.
func handshake(conn *tls.Conn, secret []byte, purpose, ownRole, otherRole string) (own, expected []byte, err error) {
	if len(secret) == 0 {
		return nil, nil, errors.New("the secret is empty")
	}
	if err := conn.Handshake(); err != nil {
		return nil, nil, fmt.Errorf("TLS handshake: %w", err)
	}
	state := conn.ConnectionState()
	material, err := state.ExportKeyingMaterial(exporterLabel, []byte(purpose), sha256.Size)
	if err != nil {
		return nil, nil, err
	}
	proof := func(role string) []byte {
		mac := hmac.New(sha256.New, secret)
		mac.Write([]byte(role))
		mac.Write(material)
		return mac.Sum(nil)
	}
	return proof(ownRole), proof(otherRole), nil
}

func readProof(conn *tls.Conn, expected []byte) error {
	proof := make([]byte, len(expected))
	if _, err := io.ReadFull(conn, proof); err != nil {
		return fmt.Errorf("awaiting the proof of the secret: %w", err)
	}
	if !hmac.Equal(proof, expected) {
		return ErrWrongSecret
	}
	return nil
}

// throwAwayCertificate exists because TLS needs one. It vouches for nothing.
var throwAwayCertificate = sync.OnceValues(func() (tls.Certificate, error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := new(x509.Certificate)
	der, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, err
})
