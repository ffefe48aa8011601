package ompiinfo

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/mica-mpi/mica/params"
)

const usage = `Usage: ompi_info [flags]

Lists the components and parameters of this build of Mica. Values are those that
a job would see, given the parameter files, OMPI_MCA_* variables and --mca.

What to show (by default, the version and the components):
  -a, --all                    everything, up to level 9
      --param FRAMEWORK COMPONENT
                               parameters; either word may be "all", and the
                               component a comma list or "base" (also --params)
  -l, --level N                parameters up to level N, from 1 (default) to 9
  -t, --type T                 parameters of one type: int, size_t, bool, string
                               or duration
  -s, --selected-only          no parameters of components that a list excludes
      --path NAME              a directory, such as prefix or sysconfdir, or "all"
      --arch                   the system and processor that this build is for
  -c, --config                 how it was built
      --hostname               where it was built, which Go does not record
  -V, --version                the version alone
      --explain                who would serve each collective, and why
  -n N                         with --explain: processes (default 2, at most 1024)
      --nodes N                with --explain: nodes that they run on (default 1)
      --map-by slot|node       with --nodes: by block (default) or round-robin
      --bytes SIZE             with --explain: the buffer, or one rank's block
                               of a gather, scatter or alltoall (default 8)

How to show it:
      --parsable               fields joined by colons (also --parseable)
      --json                   one JSON object; on its own it implies --all
      --pretty-print           for people (default)

Accepted for Open MPI's sake, since Mica has no internal parameters, no components
that can fail to load, and no colors: --internal, --show-failed, --color WHEN.

Settings:
      --mca NAME VALUE         set a parameter
      --tune FILES             read parameters from a comma list of files

Examples:
  ompi_info --param coll libnbc --level 9
  ompi_info --explain -n 8 --bytes 1m --mca coll_adapt_priority 100
  ompi_info --explain -n 64 --nodes 8 --map-by node
`

const (
	maxLevel = 9
	// maxRanks bounds --explain, each of whose ranks holds sockets and rings.
	maxRanks = 1024
	// everything stands for any framework or component.
	everything = "all"
)

// types has Mica's types first. No parameter has the others, which are Open MPI's.
var types = strings.Fields("int size_t bool string duration unsigned_int unsigned_long unsigned_long_long version_string double")

// request is the command line.
type request struct {
	help, version, explain bool
	json, parsable         bool

	// overview asks for the version and every component, and all for every fact too.
	overview, all bool
	picks         []pick
	level         int
	typeName      string
	selectedOnly  bool

	arch, hostname, config bool
	paths                  []string

	question question

	mca   []string // the words of every --mca
	flags *pflag.FlagSet
}

// pick is one component, or "all", of a --param.
type pick struct{ framework, component string }

func parseRequest(args []string) (*request, error) {
	r := &request{flags: pflag.NewFlagSet("ompi_info", pflag.ContinueOnError)}
	args, err := r.takeTwoWordFlags(args)
	if err != nil {
		return nil, err
	}
	f := r.flags
	params.AddFlags(f)
	pretty, bytes := f.Bool("pretty-print", false, ""), f.String("bytes", "8", "")
	f.BoolVarP(&r.all, "all", "a", false, "")
	f.BoolVarP(&r.help, "help", "h", false, "")
	f.BoolVarP(&r.version, "version", "V", false, "")
	f.BoolVar(&r.explain, "explain", false, "")
	f.BoolVar(&r.json, "json", false, "")
	f.BoolVar(&r.parsable, "parsable", false, "")
	f.BoolVar(&r.parsable, "parseable", false, "")
	f.IntVarP(&r.level, "level", "l", 1, "")
	f.StringVarP(&r.typeName, "type", "t", "", "")
	f.IntVarP(&r.question.Ranks, "np", "n", 2, "")
	f.IntVar(&r.question.Nodes, "nodes", 1, "")
	f.StringVar(&r.question.MapBy, "map-by", "slot", "")
	f.BoolVarP(&r.selectedOnly, "selected-only", "s", false, "")
	f.StringArrayVar(&r.paths, "path", nil, "")
	f.BoolVar(&r.arch, "arch", false, "")
	f.BoolVar(&r.hostname, "hostname", false, "")
	f.BoolVarP(&r.config, "config", "c", false, "")
	f.Bool("internal", false, "")
	f.Bool("show-failed", false, "")
	color := f.String("color", "auto", "")
	if err := f.Parse(args); err != nil {
		return nil, fmt.Errorf("%w; see ompi_info --help", err)
	}

	narrowed := f.Changed("level") || f.Changed("type")
	asksFacts := len(r.paths) > 0 || r.arch || r.hostname || r.config
	switch {
	case len(params.Args(f)) > 0:
		return nil, fmt.Errorf("unexpected argument %q; see ompi_info --help", params.Args(f)[0])
	case r.level < 1 || r.level > maxLevel:
		return nil, fmt.Errorf("--level %d is outside 1 to %d", r.level, maxLevel)
	case f.Changed("type") && !slices.Contains(types, r.typeName):
		return nil, fmt.Errorf("--type %q is none of %s", r.typeName, strings.Join(types, ", "))
	case !slices.Contains([]string{"auto", "never", "always"}, *color):
		return nil, fmt.Errorf("--color %q is none of auto, never, always", *color)
	case r.question.Ranks < 1 || r.question.Ranks > maxRanks:
		return nil, fmt.Errorf("-n %d is outside 1 to %d", r.question.Ranks, maxRanks)
	case !r.explain && (f.Changed("nodes") || f.Changed("map-by")):
		return nil, errors.New("--nodes and --map-by need --explain")
	case r.question.Nodes < 1 || r.question.Nodes > r.question.Ranks:
		return nil, fmt.Errorf("--nodes %d is outside 1 to %d, the processes of -n", r.question.Nodes, r.question.Ranks)
	case mappings[r.question.MapBy] == "":
		return nil, fmt.Errorf("--map-by %q is neither slot, for by block, nor node, for round-robin", r.question.MapBy)
	case r.json && r.parsable, *pretty && (r.json || r.parsable):
		return nil, errors.New("give only one of --json, --parsable and --pretty-print")
	case !r.explain && (f.Changed("np") || f.Changed("bytes")):
		return nil, errors.New("-n and --bytes need --explain")
	case r.explain && (r.all || narrowed || len(r.picks) > 0):
		return nil, errors.New("--explain lists no parameters, so it takes no --all, --param, --level or --type")
	case r.explain && (asksFacts || r.selectedOnly):
		return nil, errors.New("--explain lists nothing else, so it takes no --path, --arch, --hostname, --config or --selected-only")
	}

	unasked := len(r.picks) == 0 && !narrowed && !asksFacts
	r.all = r.all || r.json && unasked
	r.overview = r.all || unasked
	if r.all || narrowed && len(r.picks) == 0 {
		r.picks = append(r.picks, pick{everything, everything})
	}
	if r.all && !f.Changed("level") {
		r.level = maxLevel
	}
	if r.question.Bytes, err = parseSize(*bytes); err != nil {
		return nil, fmt.Errorf("--bytes %q is no size, such as 4096, 64k or 1m", *bytes)
	}
	return r, nil
}

// parseSize reads a size as a parameter's is read.
func parseSize(text string) (int, error) {
	set, err := params.Load(params.Sources{API: []params.Setting{{Name: "mca_base_param_files", Value: "none"}, {Name: "size", Value: text}}})
	if err != nil {
		return 0, err
	}
	size := set.For("size", "").Size(params.Spec{}, 0, 0, math.MaxInt)
	_, err = set.Check()
	return size.Get(), err
}

// takeTwoWordFlags returns what is left for pflag, which gives a flag one word
// and a long name two dashes.
func (r *request) takeTwoWordFlags(args []string) (rest []string, err error) {
	for ; len(args) > 0; args = args[1:] {
		switch args[0] {
		case "--param", "--params", "-param", "-params":
			if len(args) < 3 || strings.HasPrefix(args[1], "-") || strings.HasPrefix(args[2], "-") {
				return nil, fmt.Errorf("%s needs a framework and a component, as in --param coll all", args[0])
			}
			for component := range strings.SplitSeq(args[2], ",") {
				r.picks = append(r.picks, pick{args[1], component})
			}
			args = args[2:]
		case "--mca", "-mca", "--gmca", "-gmca":
			words := min(2, len(args)-1)
			if words > 0 && strings.Contains(args[1], "=") {
				words = 1
			}
			r.mca = append(append(r.mca, "--mca"), args[1:1+words]...)
			args = args[words:]
		case "-np", "-all", "-level", "-type", "-parsable", "-parseable", "-pretty-print", "-version", "-help",
			"-path", "-arch", "-hostname", "-config", "-selected-only", "-internal", "-show-failed", "-color":
			rest = append(rest, "-"+args[0])
		default:
			rest = append(rest, args[0])
		}
	}
	return rest, nil
}
