package mpi

import (
	"log/slog"
	"os"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/internal/mca"
	"github.com/mica-mpi/mica/internal/opaque"
	"github.com/mica-mpi/mica/internal/session"
	"github.com/mica-mpi/mica/params"
)

// Option configures a session; under [Run], that of every rank. The zero Option
// does nothing.
type Option opaque.Box[func(*session.Options)]

func newOption(apply func(*session.Options)) Option { return Option(opaque.Of(apply)) }

// WithParam sets an MCA parameter, over any flag, variable or file.
func WithParam(name, value string) Option {
	return newOption(func(o *session.Options) {
		o.Sources.API = append(o.Sources.API, params.Setting{Name: name, Value: value})
	})
}

// WithFlags adds --mca and --tune to flags at once; parse them afterwards, before
// the session starts, and get the positional arguments from [params.Args].
// Without this option, "--mca name value" is picked out of os.Args, which is left
// as it is.
func WithFlags(flags *pflag.FlagSet) Option {
	if flags == nil {
		return Option{}
	}
	params.AddFlags(flags)
	return newOption(func(o *session.Options) { o.Sources.Flags, o.Sources.Args = flags, nil })
}

// WithLogger sends Mica's log to logger instead of standard error. Only warnings
// and errors are logged, unless a verbose parameter asks for more.
func WithLogger(logger *slog.Logger) Option {
	return newOption(func(o *session.Options) { o.Logger = logger })
}

// WithRegisterer turns metrics on, and puts their collectors in r. Every series
// has a rank label, so the ranks of [Run] can share r. The final values stay in r
// after the session ends, until a later job replaces them. Jobs that are live at
// once each need a label of their own, from prometheus.WrapRegistererWith.
func WithRegisterer(r prometheus.Registerer) Option {
	return newOption(func(o *session.Options) { o.Registerer = r })
}

// WithComponents adds components, each made by its framework's New, to this session only.
func WithComponents(components ...framework.Registration) Option {
	return newOption(func(o *session.Options) {
		for _, c := range components {
			o.Components = append(o.Components, *(*opaque.Box[mca.Entry])(&c).Open())
		}
	})
}

// WithNodes spreads the ranks of [Run] over several nodes: rank r is on node
// nodes[r], and there must be one for each rank. Any numbers will do, in any order;
// components see them renumbered from 0, the lowest first. Nodes share no memory:
// their messages cross btl tcp, on loopback, where the metric mica_btl_bytes_total
// counts them. [Main] and [Init] refuse this option, since a launcher places their ranks.
func WithNodes(nodes ...int) Option {
	nodes = append([]int{}, nodes...) // never nil, so that an empty list is a wrong length
	return newOption(func(o *session.Options) { o.Nodes = nodes })
}

func collectOptions(opts []Option) session.Options {
	options := session.Options{Sources: params.Sources{Args: os.Args[min(1, len(os.Args)):], Environ: os.Environ()}}
	session.Apply(&options, opts)
	return options
}
