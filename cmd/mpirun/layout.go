package main

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/mica-mpi/mica/internal/launch"
)

// layout is what the flags say about the number of ranks and their CPUs. A field
// is zero if nothing was said.
type layout struct {
	hosts        []host // of the host files
	defaultSlots int    // of a host that gives none
	mapping
	rankBy   string // "fill" or "span"
	bindTo   string // a key of levels, or "none"
	coreList []int
	// ordered gives each rank the next core of coreList, and not all of them.
	ordered bool
	// threadsAsCores makes a hardware thread the unit of slots, coreList and coresPerRank.
	threadsAsCores bool
	oversubscribe  string // "yes" or "no"
}

// mapping is the part of a layout that --map-by gives as a whole.
type mapping struct {
	mapBy        string // a key of levels, or "slot"
	acrossHosts  string // "slot", "node" or "seq", if one of those was given
	ranksPer     int    // ppr: on each piece of hardware of mapBy
	coresPerRank int
	rankFile     string
}

// or fills in what l leaves open.
func (l layout) or(weaker layout) layout {
	if l.hosts == nil {
		l.hosts = weaker.hosts
	}
	if l.coreList == nil {
		l.coreList, l.ordered = weaker.coreList, l.ordered || weaker.ordered
	}
	l.defaultSlots = cmp.Or(l.defaultSlots, weaker.defaultSlots)
	l.mapping = cmp.Or(l.mapping, weaker.mapping)
	l.rankBy = cmp.Or(l.rankBy, weaker.rankBy)
	l.bindTo = cmp.Or(l.bindTo, weaker.bindTo)
	l.threadsAsCores = l.threadsAsCores || weaker.threadsAsCores
	l.oversubscribe = cmp.Or(l.oversubscribe, weaker.oversubscribe)
	return l
}

const (
	hardwareChoices = "hwthread, core, l1cache, l2cache, l3cache, numa, package or socket"
	bindChoices     = "none (default), " + hardwareChoices
)

var levels = map[string]launch.Level{
	"hwthread": launch.HardwareThread,
	"core":     launch.Core,
	"l1cache":  launch.L1Cache,
	"l2cache":  launch.L2Cache,
	"l3cache":  launch.L3Cache,
	"numa":     launch.NUMANode,
	"package":  launch.Package,
	"socket":   launch.Package,
}

func isHardware(word string) bool {
	_, known := levels[word]
	return known
}

func setBinding(c *commandLine, values []string) error {
	words := strings.Split(strings.ReplaceAll(strings.ToLower(values[0]), ",", ":"), ":")
	switch {
	case words[0] == "none" || isHardware(words[0]):
		c.layout.bindTo = words[0]
	case words[0] != "cpu-list" && (words[0] != "" || len(words) == 1):
		return fmt.Errorf("%q is not one of %s", values[0], bindChoices)
	}
	for _, qualifier := range words[1:] {
		switch qualifier {
		case "", "overload-allowed", "if-supported": // ranks may always share hardware
		case "no-overload":
			c.layout.oversubscribe = "no"
		case "ordered":
			c.layout.ordered = true
		case "report":
			c.reports.bindings = true
		default:
			return fmt.Errorf("%q is not one of the qualifiers overload-allowed, no-overload, if-supported, ordered and report", qualifier)
		}
	}
	return nil
}

func setMapping(c *commandLine, values []string) (err error) {
	l, words := &c.layout, strings.Split(values[0], ":")
	what, qualifiers := strings.ToLower(words[0]), words[1:]
	if what == "ppr" {
		if len(words) < 3 {
			return fmt.Errorf("%q is not of the form ppr:N:WHAT", values[0])
		}
		if l.ranksPer, err = parseCount(words[1], "ranks"); err != nil {
			return err
		}
		what, qualifiers = strings.ToLower(words[2]), words[3:]
	}
	switch {
	case isHardware(what):
		l.mapBy = what
	case what == "slot" || what == "node" || what == "board" || what == "seq": // alike on one machine
		l.mapBy, l.acrossHosts = "slot", strings.Replace(what, "board", "node", 1)
	case strings.HasPrefix(what, "pe-list="):
		qualifiers = words
	case what != "" && what != "rankfile":
		return fmt.Errorf("%q is not one of slot, node, ppr:N:WHAT, %s", what, hardwareChoices)
	}
	for _, qualifier := range qualifiers {
		list := []string{qualifier}
		if lower := strings.ToLower(qualifier); !strings.HasPrefix(lower, "pe-list=") && !strings.HasPrefix(lower, "file=") {
			list = strings.Split(qualifier, ",") // Open MPI 4's form
		}
		for _, item := range list {
			if err := qualifyMapping(c, item, what); err != nil {
				return err
			}
		}
	}
	return nil
}

func qualifyMapping(c *commandLine, qualifier, what string) (err error) {
	l := &c.layout
	switch name, value, _ := strings.Cut(qualifier, "="); strings.ToLower(name) {
	case "pe":
		l.coresPerRank, err = parseCount(value, "cores")
	case "pe-list":
		err = setCoreList(c, []string{value})
	case "ordered":
		l.ordered = true
	case "hwtcpus":
		l.threadsAsCores = true
	case "corecpus":
		l.threadsAsCores = false
	case "oversubscribe":
		l.oversubscribe = "yes"
	case "nooversubscribe":
		l.oversubscribe = "no"
	case "file":
		if what == "seq" {
			return addHostFile(c, []string{value})
		}
		l.rankFile = value
	case "", "span", "inherit", "noinherit": // about other machines and other jobs
	case "nolocal":
		err = errors.New("NOLOCAL is not supported by Mica's mpirun: " + nameTheMachines)
	default:
		err = fmt.Errorf("%q is not one of the qualifiers PE=N, PE-LIST=LIST, ORDERED, HWTCPUS, CORECPUS, OVERSUBSCRIBE, NOOVERSUBSCRIBE and SPAN", qualifier)
	}
	return err
}

func setRanking(c *commandLine, values []string) error {
	what, qualifier, _ := strings.Cut(strings.ToLower(values[0]), ":")
	switch {
	case what == "fill" || what == "core" || what == "hwthread" || isHardware(what) && qualifier == "fill":
		c.layout.rankBy = "fill"
	case what == "slot" || what == "node" || what == "span" || isHardware(what):
		c.layout.rankBy = "span"
	default:
		return fmt.Errorf("%q is not one of fill, slot, node and span", values[0])
	}
	return nil
}

func setCoreList(c *commandLine, values []string) (err error) {
	c.layout.coreList, err = parseNumbers(values[0])
	return err
}

func setRankFile(c *commandLine, values []string) error {
	c.layout.rankFile = values[0]
	return nil
}

var numberRange = regexp.MustCompile(`^\s*(\d{1,4})(?:-(\d{1,4}))?\s*$`)

// parseNumbers reads a list such as 0-3,8.
func parseNumbers(text string) (numbers []int, err error) {
	const most = 10_000
	for item := range strings.SplitSeq(text, ",") {
		var first, last int
		match := numberRange.FindStringSubmatch(item)
		if match != nil {
			first, _ = strconv.Atoi(match[1])
			last, _ = strconv.Atoi(cmp.Or(match[2], match[1]))
		}
		if match == nil || last < first || len(numbers)+last-first >= most {
			return nil, fmt.Errorf("%.80q is not a list such as 0-3,8", text)
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, n)
		}
	}
	return numbers, nil
}
