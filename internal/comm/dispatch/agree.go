package dispatch

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"maps"

	"github.com/cespare/xxhash/v2"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/params"
)

// absent is the value of a fact on a rank that does not know it.
const absent = "it is not linked in"

// witness is one world rank's version of a fact.
type witness struct {
	Rank  int
	Value string
}

type conflict [2]witness

func (k conflict) mismatch(what string) error {
	return errs.New(errs.ErrMismatch, "%s is %q on world rank %d but %q on world rank %d; it must be the same on every rank",
		what, k[0].Value, k[0].Rank, k[1].Value, k[1].Rank)
}

// testimony is the facts of some ranks: the first one's, and a conflict for each
// on which they differ.
type testimony struct {
	Rank      int
	Facts     map[string]string
	Conflicts map[string]conflict
}

// compare returns, on every rank, the facts and coll parameters on which the
// ranks differ. When there are none, only a hash travels.
func (c *Comm) compare(facts map[string]string) (map[string]conflict, error) {
	digest := c.Params.Digest("coll")
	for key, value := range facts {
		digest += xxhash.Sum64String(key + "\x00" + value)
	}
	agreed, err := c.Combine(binary.LittleEndian.AppendUint64(nil, digest), func(a, b []byte) []byte {
		if bytes.Equal(a, b) {
			return a
		}
		return nil
	})
	if err != nil || len(agreed) > 0 {
		return nil, err
	}

	for _, d := range c.Params.Describe() {
		if d.Framework == "coll" && d.Scope != params.Local {
			facts[d.Name] = d.Value
		}
	}
	all, err := combineJSON(c, testimony{int(c.Local[c.Rank]), facts, map[string]conflict{}}, mergeTestimony)
	return all.Conflicts, err
}

func mergeTestimony(a, b testimony) testimony {
	maps.Copy(a.Conflicts, b.Conflicts)
	said := func(t testimony, key string) witness {
		if value, known := t.Facts[key]; known {
			return witness{t.Rank, value}
		}
		return witness{t.Rank, absent}
	}
	for _, facts := range []map[string]string{a.Facts, b.Facts} {
		for key := range facts {
			if k := (conflict{said(a, key), said(b, key)}); k[0].Value != k[1].Value {
				a.Conflicts[key] = k
			}
		}
	}
	return a
}

// unite returns, on every rank, the union of the ranks' maps.
func (c *Comm) unite(mine map[string]string) (map[string]string, error) {
	return combineJSON(c, mine, func(a, b map[string]string) map[string]string {
		if b == nil {
			return a
		}
		maps.Copy(b, a)
		return b
	})
}

func combineJSON[T any](c *Comm, mine T, merge func(lower, higher T) T) (all T, err error) {
	// Plain data always encodes, and only ranks of this job send it.
	encode := func(value T) []byte {
		encoded, _ := json.Marshal(value)
		return encoded
	}
	decode := func(encoded []byte) (value T) {
		_ = json.Unmarshal(encoded, &value)
		return value
	}
	merged, err := c.Combine(encode(mine), func(a, b []byte) []byte { return encode(merge(decode(a), decode(b))) })
	return decode(merged), err
}
