package mca

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/mica-mpi/mica/params"
)

// Setting is a named value that must be the same on every rank.
type Setting struct{ Name, Value string }

// Prefixes of the name and the value under which an offer is compared.
const (
	offerPrefix    = "offer "
	declinedPrefix = "declined: "
)

// agreeOnOffers makes a decline on one rank hold for all, and fails if the ranks
// were configured differently.
func (s *Selection[C, M]) agreeOnOffers(verdicts []Verdict[M]) error {
	if same, err := s.Group.allEqual(s.digest(verdicts)); same || err != nil {
		return err
	}
	conflicts, err := s.Group.conflicts(s.describe(verdicts))
	if err != nil {
		return err
	}
	// A differing parameter explains any differing offer, so it is looked for first.
	for _, name := range slices.Sorted(maps.Keys(conflicts)) {
		if k := conflicts[name]; !strings.HasPrefix(name, offerPrefix) && k[0].Value != absent && k[1].Value != absent {
			return k.mismatch(name)
		}
	}
	for i, v := range verdicts {
		k, differs := conflicts[offerPrefix+v.Name]
		if !differs {
			continue
		}
		side := slices.IndexFunc(k[:], func(r rankValue) bool { return r.Value == absent || strings.HasPrefix(r.Value, declinedPrefix) })
		if side < 0 {
			return k.mismatch("the priority of " + s.Framework.Name + " component " + v.Name)
		}
		if v.Declined == "" {
			verdicts[i].Offer = Offer[M]{Declined: fmt.Sprintf("on world rank %d: %s", k[side].Rank, strings.TrimPrefix(k[side].Value, declinedPrefix))}
		}
	}
	return nil
}

// digest hashes all that describe lists but the reasons for declining, and
// allocates nothing. The verdicts are still in the order of the components.
func (s *Selection[C, M]) digest(verdicts []Verdict[M]) uint64 {
	sum := s.Params.Digest(s.Framework.Name)
	for _, setting := range s.Settings {
		sum += hash(setting.Name, xxhash.Sum64String(setting.Value))
	}
	list := s.Framework.List.In(s.Params)
	for i, v := range verdicts {
		switch {
		case v.Declined == "":
			sum += hash(v.Name, uint64(v.Priority))
			if v.AlwaysEnables {
				sum += hash(v.Name, MaxPriority+2)
			}
			for name, contents := range v.Digests {
				sum += hash(name, contents)
			}
		case list.Admits(s.Framework.Components[i]):
			sum += hash(v.Name, MaxPriority+1)
		}
	}
	return sum
}

func hash(name string, value uint64) uint64 {
	var pair [16]byte
	binary.LittleEndian.PutUint64(pair[:], xxhash.Sum64String(name))
	binary.LittleEndian.PutUint64(pair[8:], value)
	return xxhash.Sum64(pair[:])
}

// describe returns, by name, everything on which the ranks must agree.
func (s *Selection[C, M]) describe(verdicts []Verdict[M]) map[string]string {
	f, values := s.Framework, map[string]string{}
	for _, d := range s.Params.Describe() {
		if d.Framework == f.Name && d.Scope != params.Local {
			values[d.Name] = d.Value
		}
	}
	for _, setting := range s.Settings {
		values[setting.Name] = setting.Value
	}
	var admitted []string
	for i, v := range verdicts {
		if f.List.In(s.Params).Admits(f.Components[i]) {
			admitted = append(admitted, v.Name)
		}
		values[offerPrefix+v.Name] = declinedPrefix + v.Declined
		if v.Declined == "" {
			values[offerPrefix+v.Name] = strconv.Itoa(v.Priority)
			values["whether "+v.Name+" can fail to be enabled"] = strconv.FormatBool(!v.AlwaysEnables)
		}
		for name, contents := range v.Digests {
			values["what "+name+" refers to"] = fmt.Sprintf("contents %x", contents)
		}
	}
	values["what "+f.Name+" admits"] = strings.Join(admitted, ",")
	return values
}
