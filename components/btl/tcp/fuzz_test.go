package tcp

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/errs"
)

// scripted is a peer that says its script, whatever it is told.
type scripted struct {
	script *bytes.Reader
	heard  bytes.Buffer
	// reply, if not nil, runs once, after the first write, and returns more script.
	reply func(heard []byte) []byte
}

func (s *scripted) Read(p []byte) (int, error) { return s.script.Read(p[:min(len(p), 7)]) }

func (s *scripted) Write(p []byte) (int, error) {
	if s.heard.Write(p); s.reply != nil {
		s.script, s.reply = bytes.NewReader(s.reply(p)), nil
	}
	return len(p), nil
}

// damage returns b with mask laid over its start, and whether that changed it.
func damage(b, mask []byte) (damaged []byte, changed bool) {
	damaged = slices.Clone(b)
	for i := range min(len(b), len(mask)) {
		damaged[i] ^= mask[i]
	}
	return damaged, !bytes.Equal(damaged, b)
}

var fuzzed = identity{rank: 2, size: testRanks, secret: []byte("the job's secret")}

func helloFrom(rank uint32) []byte {
	return append(binary.LittleEndian.AppendUint32([]byte(magic), rank), make([]byte, nonceBytes)...)
}

// The dialer here knows the secret, so that the checks behind the proof are reached.
func FuzzHandshakeAcceptor(f *testing.F) {
	for _, rank := range []uint32{0, 2, 7, 8, 1 << 31} {
		f.Add(helloFrom(rank), []byte{})
	}
	f.Add(helloFrom(1), []byte{0, 1})
	f.Add(helloFrom(1)[:helloBytes-1], []byte{})
	f.Add(bytes.Repeat([]byte("GET / HTTP/1.1\r\n"), 4), []byte{})
	f.Fuzz(func(t *testing.T, hello, mask []byte) {
		hello = hello[:min(len(hello), helloBytes)]
		var forged bool
		conn := &scripted{script: bytes.NewReader(hello), reply: func(heard []byte) (proof []byte) {
			proof, forged = damage(fuzzed.proof(roleDialer, fuzzed.rank, hello, heard[:nonceBytes]), mask)
			return proof
		}}
		peer, err := fuzzed.authenticateAsAcceptor(conn)
		want := -1
		for rank := range testRanks {
			if len(hello) == helloBytes && bytes.HasPrefix(hello, helloFrom(uint32(rank))[:len(magic)+4]) && rank != fuzzed.rank && !forged {
				want = rank
			}
		}
		if (err == nil) != (want >= 0) || err == nil && peer != want {
			t.Fatalf("got rank %d, %v; want rank %d", peer, err, want)
		}
	})
}

func FuzzHandshakeDialer(f *testing.F) {
	f.Add([]byte{}, uint8(5), uint8(255))
	f.Add([]byte{}, uint8(4), uint8(255))
	f.Add([]byte{}, uint8(5), uint8(63))
	f.Add([]byte{0, 0, 9}, uint8(5), uint8(255))
	f.Fuzz(func(t *testing.T, mask []byte, answerer, length uint8) {
		const peer = 5
		genuine := answerer == peer
		conn := &scripted{reply: func(hello []byte) []byte {
			nonce := make([]byte, nonceBytes)
			reply, forged := damage(append(nonce, fuzzed.proof(roleAcceptor, int(answerer), hello, nonce)...), mask)
			genuine = genuine && !forged && int(length) >= len(reply)
			return reply[:min(len(reply), int(length))]
		}}
		err := fuzzed.authenticateAsDialer(conn, peer)
		if proved := conn.heard.Len() > helloBytes; genuine != (err == nil) || genuine != proved {
			t.Fatalf("the reply is genuine: %v; the dialer gave its proof: %v; error %v", genuine, proved, err)
		}
	})
}

func FuzzHandshakeAgreement(f *testing.F) {
	for _, words := range []string{"", "R", "K", "X", "F", "F\x00", "F\x02no", "F\x09short"} {
		f.Add([]byte(words), true, true)
		f.Add([]byte(words), false, true)
		f.Add([]byte(words), true, false)
	}
	f.Fuzz(func(t *testing.T, words []byte, peerIsHigher, first bool) {
		peer, assent := 0, "K"
		if peerIsHigher {
			peer, assent = 5, "R"
		}
		conn, claims := &scripted{script: bytes.NewReader(words)}, 0
		claimed, err := fuzzed.agree(conn, peer, func() bool { claims++; return first })
		refused := len(words) >= 2 && words[0] == refuse && len(words) >= 2+int(words[1])
		kept := first && bytes.HasPrefix(words, []byte(assent))
		switch {
		case claimed != (claims == 1 && first), claimed != (kept || refused && first), kept != (err == nil):
			t.Fatalf("claimed is %v after %d claims, with error %v", claimed, claims, err)
		case refused && (!errors.Is(err, errs.ErrArg) || err.Error() != string(words[2:][:words[1]])):
			t.Fatalf("the refusal became %q", err)
		case peerIsHigher && kept != (conn.heard.String() == "K"):
			t.Fatalf("kept is %v, but the peer heard %q", kept, &conn.heard)
		}
	})
}

func FuzzRefusalArrivesAsSent(f *testing.F) {
	f.Add("100% full")
	f.Add(strings.Repeat("long ", 60))
	f.Fuzz(func(t *testing.T, reason string) {
		var wire bytes.Buffer
		if err := writeRefusal(&wire, reason); err != nil {
			t.Fatal(err)
		}
		_, err := fuzzed.agree(struct {
			io.Reader
			io.Writer
		}{&wire, io.Discard}, 0, func() bool { return true })
		if want := reason[:min(len(reason), 255)]; err == nil || err.Error() != want || wire.Len() > 0 {
			t.Fatalf("got %q, with %d bytes left", err, wire.Len())
		}
	})
}

func FuzzAddresses(f *testing.F) {
	for _, text := range []string{"", " ", "10.1.0.9:7", "[fe80::9]:7 [fd00::1]:65535", "[fe80::9%eth0]:7", "[::ffff:10.1.0.5]:1", "10.1.0.9"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		addresses, err := parseAddresses(text)
		if err != nil {
			return
		}
		if again, err := parseAddresses(formatAddresses(addresses)); err != nil || !slices.Equal(again, addresses) {
			t.Fatalf("%v came back as %v, %v", addresses, again, err)
		}
		candidates := rankCandidates(addresses, exampleHost, false)
		for _, a := range addresses {
			if !slices.ContainsFunc(candidates, func(c candidate) bool {
				return c.address.Port() == a.Port() && c.address.Addr().WithZone("") == a.Addr().WithZone("")
			}) {
				t.Fatalf("%v is not among %v", a, candidates)
			}
		}
	})
}

func FuzzInterfaceList(f *testing.F) {
	for _, text := range []string{"", ",", "eth0, ib0", "eth0:1", "10.0.0.0/8,fd00::5", "fe80::5%eth0", "::ffff:10.1.0.5", "10.1.0.5/33", "veth*"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		list, err := parseInterfaceList(text)
		if err != nil {
			return
		}
		if again, err := parseInterfaceList(strings.Join(list.words, ",")); err != nil || !slices.Equal(again.networks, list.networks) {
			t.Fatalf("%q came back as %v, %v", list.words, again, err)
		}
		for _, a := range exampleHost {
			host := []localAddress{a}
			included, excluded := chooseAddresses(host, list, interfaceList{}), chooseAddresses(host, interfaceList{}, list)
			if !list.empty() && a.prefix.Addr() != netip.MustParseAddr("127.0.0.1") && len(included)+len(excluded) != 1 {
				t.Fatalf("of %v, including leaves %v and excluding %v", a, included, excluded)
			}
		}
	})
}
