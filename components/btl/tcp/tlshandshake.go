package tcp

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/secretconn"
)

// tlsKey returns what both ends prove under TLS.
func tlsKey(jobSecret []byte) ([]byte, error) {
	given := strings.TrimSpace(os.Getenv(secretconn.SecretVariable)) // it may hold a file's last newline
	if given != "" && len(given) < secretconn.MinSecretBytes {
		return nil, errs.New(errs.ErrArg, "btl_tcp_tls: %s has fewer than %d bytes; make one with: openssl rand -hex 32", secretconn.SecretVariable, secretconn.MinSecretBytes)
	}
	return slices.Concat(jobSecret, []byte(given)), nil
}

func (id identity) tlsDisagreement(peer int) error {
	with, without := id.rank, peer
	if id.tlsKey == nil {
		with, without = peer, id.rank
	}
	return errs.New(errs.ErrArg, "btl_tcp_tls is true on rank %d and false on rank %d; set it alike on every rank", with, without)
}

// secure starts TLS on a connection that has proved the job's secret. Role is this
// rank's. An error that matches errs.ErrArg would recur on any other connection.
func (id identity) secure(conn net.Conn, peer int, role byte) (s *tlsStream, err error) {
	s = &tlsStream{records: recordConn{Conn: conn}}
	if role == roleAcceptor {
		if _, err = conn.Write([]byte{startTLS}); err == nil {
			s.conn, err = secretconn.Server(&s.records, id.tlsKey, tlsPurpose(peer, id.rank))
		}
	} else if err = awaitStartTLS(conn); err == nil {
		s.conn, err = secretconn.Client(&s.records, id.tlsKey, tlsPurpose(id.rank, peer))
	}
	if errors.Is(err, secretconn.ErrWrongSecret) {
		err = errs.New(errs.ErrArg, "btl_tcp_tls: ranks %d and %d do not have the same %s, or something between them intercepts TLS",
			min(id.rank, peer), max(id.rank, peer), secretconn.SecretVariable)
	}
	return s, err
}

// tlsPurpose names both ranks, so that a connection cannot be led to a third.
func tlsPurpose(dialer, acceptor int) string {
	return fmt.Sprintf("btl tcp from %d to %d", dialer, acceptor)
}

func awaitStartTLS(conn net.Conn) error {
	word, err := readBytes(conn, 1)
	switch {
	case err != nil:
		return err
	case word[0] == refuse:
		return readRefusal(conn)
	case word[0] != startTLS:
		return errUnauthenticated
	}
	return nil
}
