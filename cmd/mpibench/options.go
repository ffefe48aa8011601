package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/params"
)

const (
	defaultSizes  = "8..1m"
	maxBatchTime  = time.Minute
	maxGoroutines = 4096
)

var defaultCases = []string{"pingpong", "stream", "barrier", "bcast", "allreduce"}

// options is a checked command line.
type options struct {
	flags      *pflag.FlagSet
	help       bool
	cases      []benchCase
	method     method
	format     string
	goroutines int
	cpuProfile string

	tune      bool
	tuneAll   bool // no operation was named
	rulesPath string
}

func parseCommandLine(args []string) (*options, error) {
	flags := pflag.NewFlagSet("mpibench", pflag.ContinueOnError)
	flags.SortFlags = false
	o := &options{flags: flags, method: standardMethod}
	sizes := flags.String("sizes", defaultSizes, "`list` of sizes for a benchmark that names none")
	steps := flags.Int("steps", 1, "`number` of sizes in each doubling of a sweep; above 1, most are no power of two")
	flags.BoolVar(&o.method.validate, "validate", false, "before timing, check calls one by one, with fresh data and every root")
	flags.StringVar(&o.format, "format", "table", "`name` of the output format: table, csv or json")
	flags.DurationVar(&o.method.batchTime, "batch-time", o.method.batchTime, "the least `time` that a timed batch lasts")
	flags.IntVar(&o.goroutines, "goroutines", 0, "run `N` ranks as goroutines of this process, without a launcher")
	flags.StringVar(&o.cpuProfile, "cpuprofile", "", "write a CPU profile for each process: `cpu.prof` gives cpu.0.prof, cpu.1.prof...")
	flags.StringVarP(&o.rulesPath, "output", "o", "tuned-rules.json", "the rules `file` that tune writes")
	params.AddFlags(flags)
	flags.BoolVarP(&o.help, "help", "h", false, "show this text")
	if err := flags.Parse(args); err != nil {
		return nil, fmt.Errorf("%w; mpibench --help lists the flags", err)
	}
	switch {
	case o.help:
		return o, nil
	case formats[o.format] == nil:
		return nil, fmt.Errorf("--format %q is none of %s", o.format, strings.Join(slices.Sorted(maps.Keys(formats)), ", "))
	case *steps < 1 || *steps > maxSteps:
		return nil, fmt.Errorf("--steps %d is outside [1, %d]", *steps, maxSteps)
	case flags.Changed("goroutines") && (o.goroutines < 1 || o.goroutines > maxGoroutines):
		return nil, fmt.Errorf("--goroutines %d is outside [1, %d]", o.goroutines, maxGoroutines)
	case o.goroutines > 0 && launchedInParallel():
		return nil, errors.New("--goroutines would run a whole job in each of the launcher's processes: leave out the launcher, or the flag")
	case o.method.batchTime <= 0 || o.method.batchTime > maxBatchTime:
		return nil, fmt.Errorf("--batch-time %v is outside (0s, %v]", o.method.batchTime, maxBatchTime)
	}
	words := params.Args(flags)
	if o.tune = len(words) > 0 && words[0] == "tune"; o.tune {
		return o, o.planTune(words[1:], *sizes, *steps)
	}
	return o, o.planCases(words, *sizes, *steps)
}

func launchedInParallel() bool {
	size, _ := strconv.Atoi(os.Getenv("PMI_SIZE")) // 0 without a launcher
	return size > 1
}

func (o *options) planCases(words []string, sizes string, steps int) (err error) {
	if o.flags.Changed("output") {
		return errors.New("--output is for tune: redirect standard output to keep results")
	}
	if len(words) == 0 {
		words = defaultCases
	}
	o.cases, err = parseCases(words, sizes, steps)
	return err
}

func (o *options) planTune(words []string, sizes string, steps int) (err error) {
	if o.flags.Changed("format") {
		return errors.New("--format is not for tune, which prints a table and writes JSON rules")
	}
	if !o.flags.Changed("sizes") {
		sizes = tuneSizes
	}
	if !o.flags.Changed("batch-time") {
		o.method.batchTime = tuneBatchTime
	}
	o.tuneAll = len(words) == 0
	o.cases, err = tuneCases(words, sizes, steps)
	return err
}

// fits reports the first case that a job of this size cannot run.
func (o *options) fits(ranks int) error {
	if o.tune && ranks < 2 {
		return errors.New("tune needs at least 2 ranks: start it with mpirun -n and the number that your application uses")
	}
	for _, c := range o.cases {
		if ranks < c.minRanks {
			return fmt.Errorf("%s needs at least %d ranks, and this job has %d: use mpirun -n %[2]d, or --goroutines %[2]d", c.name, c.minRanks, ranks)
		}
		if c.maxBytes > 0 && c.bytes > c.maxBytes {
			return fmt.Errorf("%v is above the limit of %d bytes for %s", c, c.maxBytes, c.name)
		}
		if blocks := c.blocks(ranks); c.bytes > maxBufferBytes/blocks {
			return fmt.Errorf("%v needs a buffer of %d blocks, which is above the limit of %d GiB", c, blocks, maxBufferBytes>>30)
		}
	}
	return nil
}

func usage(flags *pflag.FlagSet) string {
	return `Usage: mpirun -n RANKS mpibench [flags] [benchmark[:sizes]]...
       mpirun -n RANKS mpibench tune [flags] [OP[:sizes]]...

Benchmarks (by default ` + strings.Join(defaultCases, " ") + `):
  pingpong       half a round trip between ranks 0 and 1
  stream         one message in a window of 64, from rank 0 to rank 1
  OP, iOP, pOP   a collective: blocking, nonblocking or persistent
  all            all of the above
  live-NAME      any of those, writing the input before a call and reading the output after
  sent-NAME      the bytes that all nodes put on the network in one such call
  pingpong_HOW   a pingpong by other calls, or of a derived type
  sendrecv       every rank to the next in a ring; also sendrecv_replace
  halo           a persistent swap of a tile's rows and columns
  file_write     a cube in tiles, by mpiio; also file_read, file_write_rows and file_read_rows
  rate_N         one message of N streams, each in a goroutine; N is 1, 8 or 64
  CONSTRUCTOR    making a communicator and freeing it
  others         all from pingpong_HOW to here
  win_put        a Put and a Flush; also win_get, win_accumulate, win_fetch_and_op
  win_fence      a Fence
  windows        these five
  allocs-NAME    heap allocations in one call of any of the above but live- and sent-NAME
  idle-recv      the CPU share of a rank that is blocked for 2 s; also idle-barrier
  overlap        an Iallreduce while the last rank sleeps for 500 ms
  waiting        these three

OP is one of:
` + wrapNames(slices.Collect(coll.Operations()), coll.Operation.String) + `HOW is one of:
` + wrapNames(styles, func(s style) string { return s.name }) + `CONSTRUCTOR is one of:
` + wrapNames(constructors, func(k constructor) string { return k.name }) + `
Sizes are bytes of float64, so multiples of 8, with an optional k, m or g. A list
holds sizes and sweeps: 8,1000,4k..1m.

tune times the tuned component's algorithms and writes rules for this number of
ranks. Its defaults are --sizes ` + tuneSizes + ` --batch-time ` + tuneBatchTime.String() + `.

Flags:
` + flags.FlagUsages() + `
Examples:
  mpirun -n 2 mpibench pingpong:8,1k allreduce:1m
  mpirun -n 4 mpibench --steps 3 --format csv ibcast:1k..4m
  mpibench --goroutines 4 --validate all:8,1000
  mpirun -n 8 mpibench tune -o rules.json allreduce bcast
`
}
