package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mica-mpi/mica/internal/launch"
)

// assignRanks returns the host of each rank of a job on several machines, and the number
// of each program's ranks. A program with a --host of its own runs there.
func assignRanks(l layout, programs []program) (hostOf []*host, counts []int, err error) {
	taken := map[string]int{}
	all, err := mergeHosts(l, namedHosts(l, programs))
	if err != nil {
		return nil, nil, err
	}
	for _, p := range programs {
		if p.ranks == 0 && p.hosts == nil && len(programs) > 1 {
			return nil, nil, p.needsCount()
		}
		own, _ := mergeHosts(l, namedHosts(l, []program{p})) // checked with all
		if p.hosts == nil {
			own = all
		}
		count, hosts := p.ranks, make([]*host, len(own))
		for i, h := range own {
			hosts[i] = all[slices.IndexFunc(all, func(other *host) bool { return other.name == h.name })]
			if p.ranks == 0 {
				count += min(h.slots, launch.MaxRanks+1)
			}
		}
		if len(hostOf)+count > launch.MaxRanks {
			return nil, nil, errTooManyRanks
		}
		assigned, err := assignHosts(l, hosts, count, taken)
		if err != nil {
			return nil, nil, fmt.Errorf("the hosts have room for %d of the %d ranks of %q: %w", len(assigned), count, p.args[0], err)
		}
		hostOf, counts = append(hostOf, assigned...), append(counts, count)
	}
	return hostOf, counts, nil
}

// mergeHosts returns each host once, with all its slots. One that gives none has one.
func mergeHosts(l layout, hosts []host) (merged []*host, err error) {
	byName := map[string]*host{}
	for _, h := range hosts {
		if h.allCores {
			return nil, fmt.Errorf("%s%.80s:* cannot be carried over to %s; give the number of slots", h.source, h.name, hydra)
		}
		h.slots = cmp.Or(h.slots, h.maxSlots, l.defaultSlots, 1)
		if first := byName[h.name]; first != nil {
			first.slots, first.maxSlots = first.slots+h.slots, first.maxSlots+h.maxSlots
		} else {
			byName[h.name], merged = &h, append(merged, &h)
		}
	}
	for _, h := range merged {
		if l.ranksPer > 0 && (l.oversubscribe != "no" || l.ranksPer < h.slots) {
			h.slots = l.ranksPer
		}
		h.slots = min(h.slots, cmp.Or(h.maxSlots, h.slots))
	}
	return merged, nil
}

// assignHosts fills the hosts' slots, one host after another or by node in turn, and then shares
// out what is left over. Taken counts the ranks on each host.
func assignHosts(l layout, hosts []*host, count int, taken map[string]int) (assigned []*host, err error) {
	byNode := l.acrossHosts == "node" && l.ranksPer == 0
	var order []int // indexes of hosts
	fill := func(each int, hasRoom func(*host) bool) {
		for before := -1; len(order) > before; {
			before = len(order)
			for i, h := range hosts {
				for n := 0; n < each && len(order) < count && hasRoom(h); n++ {
					order = append(order, i)
					taken[h.name]++
				}
			}
		}
	}
	each := count
	if byNode {
		each = 1
	}
	fill(each, func(h *host) bool { return taken[h.name] < h.slots })
	if l.ranksPer == 0 && l.oversubscribe != "no" {
		fill(1, func(h *host) bool { return h.maxSlots == 0 || taken[h.name] < h.maxSlots })
	}
	if !byNode {
		slices.Sort(order)
	}
	for _, i := range order {
		assigned = append(assigned, hosts[i])
	}
	switch {
	case len(assigned) == count:
		return assigned, nil
	case l.oversubscribe == "no":
		return assigned, errors.New("oversubscribing is forbidden")
	case l.ranksPer > 0:
		return assigned, fmt.Errorf("each takes at most %d", l.ranksPer)
	default:
		return assigned, errors.New("see the host file's max_slots")
	}
}
