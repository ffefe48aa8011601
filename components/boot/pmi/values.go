package pmi

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/mica-mpi/mica/framework/boot/pmiwire"
)

// Launchers mangle spaces, backslashes, empty values and long lines, so a value
// travels as base64url in chunks. Each chunk starts with a mark that says
// whether another follows; a value of up to some 700 bytes takes one request.
const (
	markMore = "m"
	markLast = "z"
)

var encoding = base64.RawURLEncoding

// chunkKey is a legal PMI key, whatever the length and alphabet of key.
func chunkKey(key string, chunk int) string {
	digest := sha256.Sum256([]byte(key))
	return fmt.Sprintf("mica.%s.%d", encoding.EncodeToString(digest[:15]), chunk)
}

// Put publishes value, which every rank can Get after the next Barrier. Key and
// value may be any bytes, or none. A job puts each key once.
func (c *client) Put(key string, value []byte) error {
	text := encoding.EncodeToString(value)
	for chunk, mark := 0, markMore; mark == markMore; chunk++ {
		head := fmt.Sprintf("cmd=put kvsname=%s key=%s value=", c.kvsName, chunkKey(key, chunk))
		// One byte spare, for a launcher that counts a C terminator.
		n := min(len(text), pmiwire.MaxPutBytes-1-len(head)-len(mark)-len("\n"))
		if n == len(text) {
			mark = markLast
		}
		if _, err := c.call(c.timeout, "put_result", head+mark+text[:n]); err != nil {
			return fmt.Errorf("publishing %q: %w", key, err)
		}
		text = text[n:]
	}
	return nil
}

// Get returns what some rank put under key before the last Barrier. It does not
// wait for a key that is missing.
func (c *client) Get(key string) (value []byte, found bool, err error) {
	var text strings.Builder
	for chunk, more := 0, true; more; chunk++ {
		reply, err := c.call(c.timeout, "get_result", fmt.Sprintf("cmd=get kvsname=%s key=%s", c.kvsName, chunkKey(key, chunk)))
		if chunk == 0 && errors.Is(err, errRefused) {
			return nil, false, nil
		}
		if err != nil {
			return nil, false, fmt.Errorf("looking up %q: %w", key, err)
		}
		marked := reply["value"]
		if more = strings.HasPrefix(marked, markMore); !more && !strings.HasPrefix(marked, markLast) {
			return nil, false, fmt.Errorf("looking up %q: %w: value %.60q has no chunk mark", key, pmiwire.ErrMalformed, marked)
		}
		text.WriteString(marked[len(markMore):])
	}
	if value, err = encoding.DecodeString(text.String()); err != nil {
		return nil, false, fmt.Errorf("looking up %q: %w", key, err)
	}
	return value, true, nil
}
