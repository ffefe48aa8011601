package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

const defaultRounds = 5

type options struct {
	sets      []set
	timeLimit time.Duration // 0: none
	against   string        // the source tree of another build of Mica
	unbound   bool
	isolate   bool
	docs      bool
	save      string
	load      string
	model     []string
}

func parseOptions(args []string) (o options, err error) {
	var c choice
	flags := pflag.NewFlagSet("bench", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringSliceVar(&c.names, "sets", setNames(), "`list` of the sets to measure")
	flags.StringSliceVar(&c.cases, "cases", nil, "`list` to measure instead of each set's own: name:bytes, a name for the set's sizes, or another set")
	flags.IntVar(&c.rounds, "rounds", defaultRounds, "how often the programs take turns; the waiting set takes 1 round, and plots 2 at most")
	flags.DurationVar(&o.timeLimit, "time", 0, "after the first round, start none that would end past this `duration`; without --rounds, use all of it")
	flags.DurationVar(&c.batchTime, "batch-time", 0, "the least `time` that a timed batch lasts, instead of each set's own")
	flags.IntVar(&c.ranks, "ranks", 0, "number of ranks, instead of each set's own")
	flags.StringVar(&o.against, "against", "", "compare with the Mica whose source is in `directory`, instead of with the peers")
	flags.BoolVar(&o.unbound, "unbound", false, "leave Mica's ranks unbound even where the peers' are bound to cores")
	flags.BoolVar(&o.isolate, "isolate", os.Geteuid() == 0, "run each job in a network namespace with only a loopback interface; needs root")
	flags.BoolVar(&o.docs, "docs", false, "put the sets in "+publishedFile+", and rewrite from it the figures of README.md and docs/")
	flags.StringVar(&o.save, "save", "results.json", "`file` that receives every measurement; without --docs the plots go beside it")
	flags.StringVar(&o.load, "load", "", "report the measurements saved in `file`, and measure nothing")
	flags.StringSliceVar(&o.model, "model", nil, "measure nothing, but run the cost model for a `list` of: "+strings.Join(studyNames(), ", "))
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	measuring := []string{"sets", "cases", "rounds", "time", "batch-time", "ranks", "against", "unbound", "save"}
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q: name cases with --cases", flags.Arg(0))
	case c.rounds < 1:
		return o, fmt.Errorf("--rounds %d is below 1", c.rounds)
	case flags.Changed("time") && o.timeLimit <= 0:
		return o, fmt.Errorf("--time %v is not above 0", o.timeLimit)
	case flags.Changed("batch-time") && (c.batchTime < time.Microsecond || c.batchTime > time.Second):
		return o, fmt.Errorf("--batch-time %v is outside [1µs, 1s]", c.batchTime)
	case flags.Changed("ranks") && c.ranks < 2:
		return o, fmt.Errorf("--ranks %d is below 2", c.ranks)
	case o.load != "" && slices.ContainsFunc(measuring, flags.Changed):
		return o, errors.New("--load measures nothing, so it goes only with --docs")
	case flags.Changed("model") && slices.ContainsFunc(append(measuring, "load"), flags.Changed):
		return o, errors.New("--model measures nothing, so it goes only with --docs")
	case flags.Changed("model") && (len(o.model) == 0 || slices.ContainsFunc(o.model, func(name string) bool { return studies[name] == nil })):
		return o, fmt.Errorf("--model %q must be some of %s", o.model, strings.Join(studyNames(), ", "))
	case flags.Changed("against") && o.docs:
		return o, errNotPublishable
	}
	if c.againstBuild = flags.Changed("against"); c.againstBuild {
		if _, err := os.Stat(filepath.Join(o.against, "cmd", "mpibench")); err != nil {
			return o, fmt.Errorf("--against %q is no source tree of Mica: %w", o.against, err)
		}
	}
	if o.timeLimit > 0 && !flags.Changed("rounds") {
		c.rounds = math.MaxInt
	}
	if !flags.Changed("sets") {
		c.names = c.defaultSets()
	}
	o.sets, err = c.sets()
	return o, err
}
