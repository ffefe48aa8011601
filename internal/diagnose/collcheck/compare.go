package collcheck

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/diagnose/hang"
)

// allArguments is every member's arguments, a group at a time.
type allArguments []arguments

const orderAdvice = "concurrent collectives need a Dup or a persistent request each"

func (all allArguments) compare(commName string) error {
	if i := slices.IndexFunc(all, func(k arguments) bool { return k.Overlapped }); i >= 0 {
		return errs.New(errs.ErrMismatch, "unordered goroutines started collectives on %s at once: %v on %s overlapped another call; %s",
			commName, all[i], all.name(all[i]), orderAdvice)
	}
	var what string
	switch {
	case !alike(all, func(k arguments) string { return k.Call }):
		what = "operation"
	case !all.rootsAgree():
		what = "root"
	case !alike(all.active(), func(k arguments) string { return k.Op }):
		what = "operator"
	case !alike(all, func(k arguments) uint64 { return k.Info }):
		what = "Info"
	case !alike(all, func(k arguments) uint64 { return k.Sequence }):
		return errs.New(errs.ErrMismatch, "unordered goroutines started collectives on %s, and the ranks paired up different calls of %s; %s",
			commName, cmp.Or(all[0].Helper, all[0].Call), orderAdvice)
	case !all.blocksAgree():
		what = "size or type"
	default:
		return all.checkPairs(commName)
	}
	return errs.New(errs.ErrMismatch, "the ranks of %s differ in the %s: %s", commName, what, all.whoCalledWhat())
}

func alike[T comparable](all allArguments, field func(arguments) T) bool {
	return !slices.ContainsFunc(all, func(k arguments) bool { return field(k) != field(all[0]) })
}

func (all allArguments) isInter() bool { return all[0].Group != all[len(all)-1].Group }

// active returns the arguments of the ranks that take part.
func (all allArguments) active() allArguments {
	return slices.DeleteFunc(slices.Clone(all), func(k arguments) bool { return k.Root == coll.ProcNull })
}

func (all allArguments) rootsAgree() bool {
	if !all.isInter() || all[0].Root == noRoot {
		return alike(all, func(k arguments) int { return k.Root })
	}
	i := slices.IndexFunc(all, func(k arguments) bool { return k.Root == coll.Root })
	return i >= 0 && !slices.ContainsFunc(all, func(k arguments) bool {
		if k.Group != all[i].Group {
			return k.Root != all[i].Rank
		}
		return k.Rank != all[i].Rank && k.Root != coll.ProcNull
	})
}

// blocksAgree checks an operation whose blocks are all alike. Between two groups,
// each direction has a block of its own.
func (all allArguments) blocksAgree() bool {
	var expected [2]*block // by the group that sends
	var first arguments    // of the current group
	inter := all.isInter()
	for _, k := range all {
		if k.Rank == 0 {
			first = k
		}
		if !slices.Equal(k.Counts, first.Counts) {
			return false
		}
		for direction, b := range [2]*block{k.Send, k.Recv} {
			if !inter {
				direction = 0
			} else if k.Group != all[0].Group {
				direction ^= 1
			}
			switch want := expected[direction]; {
			case b == nil:
			case want != nil && (!b.matches(*want) || k.Op != "" && *b != *want): // an operator reads bytes as numbers
				return false
			case want == nil || b.Signature.IsTyped():
				expected[direction] = b
			}
		}
	}
	return true
}

// checkPairs checks an operation whose every block has its own size.
func (all allArguments) checkPairs(commName string) error {
	byWorldRank := make(map[int32]*arguments, len(all))
	for i := range all {
		byWorldRank[all[i].WorldRank] = &all[i]
	}
	for _, sender := range all {
		for _, dest := range slices.Sorted(maps.Keys(sender.To)) {
			receiver := byWorldRank[dest]
			sent, expected := sender.To[dest], receiver.From[sender.WorldRank]
			for i := range min(len(sent), len(expected)) {
				if !sent[i].matches(expected[i]) {
					return errs.New(errs.ErrMismatch, "the ranks of %s differ in the size or type: in %s, %s sends %v to %s, which expects %v",
						commName, cmp.Or(sender.Helper, sender.Call), all.name(sender), sent[i], all.name(*receiver), expected[i])
				}
			}
		}
	}
	return nil
}

// name returns text such as "ranks 0-2". Two groups go by their world ranks.
func (all allArguments) name(some ...arguments) string {
	ranks, prefix := make([]int, len(some)), ""
	for i, k := range some {
		if ranks[i] = k.Rank; all.isInter() {
			ranks[i], prefix = int(k.WorldRank), "world "
		}
	}
	slices.Sort(ranks)
	return prefix + hang.NameRanks(ranks)
}

func (all allArguments) whoCalledWhat() string {
	const listedCalls = 8
	var texts, lines []string
	callers := map[string]allArguments{}
	for _, k := range all {
		text := k.String()
		if callers[text] == nil {
			texts = append(texts, text)
		}
		callers[text] = append(callers[text], k)
	}
	for _, text := range texts[:min(len(texts), listedCalls)] {
		lines = append(lines, all.name(callers[text]...)+" called "+text)
	}
	if more := len(texts) - listedCalls; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "; ")
}
