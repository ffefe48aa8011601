package consensus

import (
	"encoding/binary"
	"slices"
)

// Value is what a member contributes, and what is decided. Each field's comment says how
// it is merged. Merging a contribution twice changes nothing, so one may be sent again.
type Value struct {
	Flags        [2]uint64 // AND
	Purposes     uint64    // AND
	Least        uint64    // the minimum
	Note         string    // the first in lexical order that is not empty
	Acknowledged Set       // the intersection
	Losses                 // the union
}

// Losses is the members that are gone.
type Losses struct {
	Lost Set
	// Proved are those of Lost that are surely gone, and not merely cut off.
	Proved Set
	// Left are those of Proved that are alive, but take part in no agreement.
	Left Set
}

// Union returns the losses of both.
func (l Losses) Union(other Losses) Losses {
	return Losses{l.Lost.union(other.Lost), l.Proved.union(other.Proved), l.Left.union(other.Left)}
}

// HasQuorum reports whether the survivors among size members may go on: no others that
// were merely cut off from them can come to the same conclusion.
func (l Losses) HasQuorum(size int) bool {
	survivors := size - len(l.Lost)
	return len(l.Proved) == len(l.Lost) || 2*survivors > size || 2*survivors == size && !l.Lost.Has(0)
}

func (v *Value) merge(other *Value) Value {
	note := min(v.Note, other.Note)
	if note == "" {
		note = max(v.Note, other.Note)
	}
	return Value{
		Flags:    [2]uint64{v.Flags[0] & other.Flags[0], v.Flags[1] & other.Flags[1]},
		Purposes: v.Purposes & other.Purposes, Least: min(v.Least, other.Least), Note: note,
		Acknowledged: slices.DeleteFunc(slices.Clone(v.Acknowledged), func(m int32) bool { return !other.Acknowledged.Has(m) }),
		Losses:       v.Union(other.Losses),
	}
}

// Set is members in rising order. It is never changed in place.
type Set []int32

// Has reports whether member is in s.
func (s Set) Has(member int32) bool {
	_, found := slices.BinarySearch(s, member)
	return found
}

// SetOf returns the set of some members, and takes over their slice.
func SetOf(members ...int32) Set {
	slices.Sort(members)
	return slices.Compact(members)
}

func (s Set) union(other Set) Set {
	if len(other) == 0 {
		return s
	}
	return SetOf(slices.Concat(s, other)...)
}

func (v *Value) words() [4]*uint64 {
	return [...]*uint64{&v.Flags[0], &v.Flags[1], &v.Purposes, &v.Least}
}
func (v *Value) sets() [4]*Set { return [...]*Set{&v.Acknowledged, &v.Lost, &v.Proved, &v.Left} }

// Append appends v's encoding.
func (v *Value) Append(to []byte) []byte {
	for _, word := range v.words() {
		to = binary.LittleEndian.AppendUint64(to, *word)
	}
	for _, set := range v.sets() {
		to = binary.LittleEndian.AppendUint32(to, uint32(len(*set)))
		to, _ = binary.Append(to, binary.LittleEndian, []int32(*set)) // the type has a fixed size
	}
	return append(to, v.Note...)
}

// Decode undoes Append. Only members write what it reads.
func Decode(encoded []byte) *Value {
	v := new(Value)
	for _, word := range v.words() {
		*word, encoded = binary.LittleEndian.Uint64(encoded), encoded[8:]
	}
	for _, set := range v.sets() {
		count := binary.LittleEndian.Uint32(encoded)
		for encoded = encoded[4:]; count > 0; count-- {
			*set, encoded = append(*set, int32(binary.LittleEndian.Uint32(encoded))), encoded[4:]
		}
	}
	v.Note = string(encoded)
	return v
}
