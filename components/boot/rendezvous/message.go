package rendezvous

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"time"
)

const (
	maxHeaderBytes  = 16 << 10
	maxJobNameBytes = 1 << 10
	// maxTextBytes bounds a cause or a list of ranks, so that its header fits.
	maxTextBytes = 1 << 10
)

var errMalformed = errors.New("malformed message")

// message has one of its exported fields set. It travels as two lengths of 8 bytes, those
// fields in JSON, and the payload.
type message struct {
	// A connection begins with Hello. At rank 0's address, Welcome or Refusal ends it.
	Hello   *hello   `json:",omitempty"`
	Welcome *welcome `json:",omitempty"`
	Refusal string   `json:",omitempty"`

	// Step numbers the two halves of all barriers, from 1. The payload holds keys and values.
	Step    int    `json:",omitempty"`
	Death   *death `json:",omitempty"`
	Abort   *abort `json:",omitempty"`
	Goodbye bool   `json:",omitempty"`

	payload []byte
}

// hello introduces the caller. On a link it has only the rank, and is returned.
type hello struct {
	Rank, Size int
	Job        string
	// Address is where the caller listens for links.
	Address netip.AddrPort
	// Timeout is how much longer the caller waits; 0 is for ever.
	Timeout time.Duration
	// Instance is set by rank 0, to know its own call.
	Instance string
}

// welcome starts the job. A loopback address, here or learnt later, stands for Host.
type welcome struct {
	// Instance is random, and tells this run from all others.
	Instance string
	// Host is the address at which the caller reached rank 0.
	Host      netip.Addr
	Neighbors map[int]netip.AddrPort
}

// death says that a rank's process has certainly ended.
type death struct {
	Rank  int
	Cause string
}

type abort struct {
	Code   int
	Reason string
}

func clip(text string) string {
	if len(text) > maxTextBytes {
		return text[:maxTextBytes] + "..."
	}
	return text
}

func writeMessage(w io.Writer, m message) error {
	header, err := json.Marshal(m)
	if err != nil {
		return err
	}
	frame := binary.BigEndian.AppendUint64(nil, uint64(len(header)))
	frame = binary.BigEndian.AppendUint64(frame, uint64(len(m.payload)))
	_, err = w.Write(append(append(frame, header...), m.payload...))
	return err
}

// readMessage takes at most 1 MiB on the word of a length, and the rest as it arrives.
func readMessage(r io.Reader, maxPayloadBytes int) (m message, err error) {
	var lengths struct{ Header, Payload uint64 }
	if err := binary.Read(r, binary.BigEndian, &lengths); err != nil {
		return m, err
	}
	if lengths.Header > maxHeaderBytes || lengths.Payload > uint64(maxPayloadBytes) {
		return m, fmt.Errorf("%w: it has %d and %d bytes, and %d and %d are allowed",
			errMalformed, lengths.Header, lengths.Payload, maxHeaderBytes, maxPayloadBytes)
	}
	total := int(lengths.Header + lengths.Payload)
	body := bytes.NewBuffer(make([]byte, 0, min(total, 1<<20)+bytes.MinRead))
	if _, err := io.CopyN(body, r, int64(total)); err != nil {
		return m, err
	}
	if err := json.Unmarshal(body.Next(int(lengths.Header)), &m); err != nil {
		return m, fmt.Errorf("%w: %w", errMalformed, err)
	}
	m.payload = body.Bytes()
	return m, nil
}

func appendPair(pairs []byte, key string, value []byte) []byte {
	pairs = binary.BigEndian.AppendUint32(pairs, uint32(len(key)))
	pairs = binary.BigEndian.AppendUint32(pairs, uint32(len(value)))
	return append(append(pairs, key...), value...)
}

// parsePairs returns values that point into pairs.
func parsePairs(pairs []byte) (map[string][]byte, error) {
	values := map[string][]byte{}
	for len(pairs) >= 8 {
		keyEnd := 8 + int(binary.BigEndian.Uint32(pairs))
		end := keyEnd + int(binary.BigEndian.Uint32(pairs[4:]))
		if end > len(pairs) {
			break
		}
		values[string(pairs[8:keyEnd])], pairs = pairs[keyEnd:end:end], pairs[end:]
	}
	if len(pairs) > 0 {
		return nil, fmt.Errorf("%w: a value is cut short", errMalformed)
	}
	return values, nil
}
