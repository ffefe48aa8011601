package mca

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"maps"

	"github.com/mica-mpi/mica/errs"
)

// Group is one rank's side of the ranks that make a selection together.
type Group struct {
	// Rank is this rank's number in the group. Rank 0 warns for all.
	Rank int
	// WorldRank names this rank in errors.
	WorldRank int
	// Combine merges every member's bytes, in order, and returns the result to all.
	Combine func(mine []byte, merge func(lower, higher []byte) []byte) ([]byte, error)
}

// absent is the value of a name on a rank that does not know it.
const absent = "it is not linked in"

// rankValue is the value that one world rank has.
type rankValue struct {
	Rank  int
	Value string
}

// conflict is two ranks that differ.
type conflict [2]rankValue

func (k conflict) mismatch(what string) error {
	return errs.New(errs.ErrMismatch, "%s is %q on world rank %d but %q on world rank %d; it must be the same on every rank",
		what, k[0].Value, k[0].Rank, k[1].Value, k[1].Rank)
}

// comparison covers some ranks: it has the first one's values, and a conflict for
// each name on which they differ.
type comparison struct {
	Rank      int
	Values    map[string]string
	Conflicts map[string]conflict
}

func (c comparison) valueOf(name string) rankValue {
	if value, known := c.Values[name]; known {
		return rankValue{c.Rank, value}
	}
	return rankValue{c.Rank, absent}
}

func (c comparison) merge(other comparison) comparison {
	maps.Copy(c.Conflicts, other.Conflicts)
	for _, values := range []map[string]string{c.Values, other.Values} {
		for name := range values {
			if k := (conflict{c.valueOf(name), other.valueOf(name)}); k[0].Value != k[1].Value {
				c.Conflicts[name] = k
			}
		}
	}
	return c
}

// allEqual reports, on every rank, whether all passed the same digest.
func (g Group) allEqual(digest uint64) (bool, error) {
	common, err := g.Combine(binary.LittleEndian.AppendUint64(nil, digest), func(a, b []byte) []byte {
		if bytes.Equal(a, b) {
			return a
		}
		return nil
	})
	return len(common) > 0, err
}

// conflicts returns, on every rank, the names whose values differ among the ranks.
func (g Group) conflicts(mine map[string]string) (map[string]conflict, error) {
	all, err := g.Combine(encode(comparison{g.WorldRank, mine, map[string]conflict{}}), func(a, b []byte) []byte {
		return encode(decode[comparison](a).merge(decode[comparison](b)))
	})
	return decode[comparison](all).Conflicts, err
}

// union returns, on every rank, the entries of all the ranks' maps; the lowest
// rank's value wins. An empty map travels as no bytes.
func (g Group) union(mine map[string]string) (map[string]string, error) {
	var encoded []byte
	if len(mine) > 0 {
		encoded = encode(mine)
	}
	all, err := g.Combine(encoded, func(a, b []byte) []byte {
		if len(b) == 0 {
			return a
		}
		return encode(merged(decode[map[string]string](b), decode[map[string]string](a)))
	})
	if len(all) == 0 {
		return nil, err
	}
	return decode[map[string]string](all), err
}

// merged copies from into to, which may be nil, and returns it.
func merged(to, from map[string]string) map[string]string {
	if to == nil {
		return from
	}
	maps.Copy(to, from)
	return to
}

func encode[T any](value T) []byte {
	encoded, _ := json.Marshal(value) // plain data always encodes
	return encoded
}

func decode[T any](encoded []byte) (value T) {
	_ = json.Unmarshal(encoded, &value) // only this job's ranks send it, and no bytes are the zero T
	return value
}
