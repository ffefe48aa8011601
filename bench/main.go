// Command bench times Mica beside Open MPI and MPICH, and reports the ratios.
// Run it in this directory, on Linux:
//
//	go run . --sets shm --cases allreduce:8,pingpong:3000
//
// See go run . --help.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/pflag"
)

const (
	defaultRounds = 5
	docsDir       = "../docs"
)

type options struct {
	sets    []set
	unbound bool
	isolate bool
	docs    bool
	save    string
	load    string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseOptions(args []string) (o options, err error) {
	flags := pflag.NewFlagSet("bench", pflag.ContinueOnError)
	flags.SortFlags = false
	names := flags.StringSlice("sets", setNames(), "`list` of the sets to measure")
	words := flags.StringSlice("cases", nil, "`list` to measure instead of each set's own: name:bytes, or a name for the set's sizes")
	rounds := flags.Int("rounds", defaultRounds, "how often the programs take turns; the waiting set takes 1 round, and plots 2 at most")
	ranks := flags.Int("ranks", 0, "number of ranks, instead of each set's own")
	flags.BoolVar(&o.unbound, "unbound", false, "leave Mica's ranks unbound even where the peers' are bound to cores")
	flags.BoolVar(&o.isolate, "isolate", os.Geteuid() == 0, "run each job in a network namespace with only a loopback interface; needs root")
	flags.BoolVar(&o.docs, "docs", false, "rewrite the tables of docs/performance.md, and the plots beside it")
	flags.StringVar(&o.save, "save", "results.json", "`file` that receives every measurement; without --docs the plots go beside it")
	flags.StringVar(&o.load, "load", "", "report the measurements saved in `file`, and measure nothing")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q: name cases with --cases", flags.Arg(0))
	case *rounds < 1:
		return o, fmt.Errorf("--rounds %d is below 1", *rounds)
	case flags.Changed("ranks") && *ranks < 2:
		return o, fmt.Errorf("--ranks %d is below 2", *ranks)
	case o.load != "" && slices.ContainsFunc([]string{"sets", "cases", "rounds", "ranks", "unbound", "save"}, flags.Changed):
		return o, errors.New("--load measures nothing, so it goes only with --docs")
	}
	if !flags.Changed("sets") && len(*words) > 0 {
		*names = slices.DeleteFunc(*names, func(name string) bool { return name == plotsSet || name == waitingSet || name == firstSet })
	}
	o.sets, err = chooseSets(*names, *words, *ranks, *rounds)
	return o, err
}

func run(ctx context.Context, args []string) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	var all *results
	if o.load != "" {
		all, err = loadResults(o.load)
	} else {
		all, err = measureAll(ctx, o)
	}
	if err != nil {
		return err
	}
	fmt.Print(all.markdown())
	if o.docs {
		return all.updateDocs(docsDir)
	}
	return all.drawPlots(filepath.Dir(cmp.Or(o.load, o.save)))
}
