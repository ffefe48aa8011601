// Package framework is what every component has in common, whichever framework
// it belongs to: the optional steps of its life, and the [Env] that it runs in.
//
// A component registers from init with its framework's Register. Each rank
// then makes an instance of its own and takes it through these steps:
//
//	register parameters → open → init query → (comm query → enable → disable)… → close
//
// The factory must do no work, since it also runs for components that are then
// excluded, and in ompi_info. A component that holds resources implements
// [io.Closer]; Close is called if Open succeeded, after progress has stopped.
// Package boot has steps of its own, since they come before there is a job.
package framework

import (
	"github.com/mica-mpi/mica/internal/mca"
	"github.com/mica-mpi/mica/internal/opaque"
	"github.com/mica-mpi/mica/params"
)

// Registration is a component for one session only: see mpi.WithComponents, and
// each framework's New.
type Registration opaque.Box[mca.Entry]

// Configurable is a component that has parameters.
type Configurable interface {
	// RegisterParams declares them, with the prefix <framework>_<component>_. It is
	// called once, before Open, and also for a component that is then excluded.
	RegisterParams(*params.Registrar)
}

// Opener is a component that needs its environment.
type Opener interface {
	// Open is called once, if the component is not excluded. On an error the
	// component is skipped with a warning, unless an include list names it or
	// the error matches errs.ErrArg: then start-up fails. An error that matches
	// errors.ErrUnsupported skips it quietly.
	Open(*Env) error
}

// Named is a component that include and exclude lists treat specially.
type Named interface {
	// Naming is called once, before RegisterParams.
	Naming() Naming
}

// Naming says how lists and parameters may refer to a component.
type Naming struct {
	// Aliases are other names for it, in lists and in its parameters' prefix.
	Aliases []string
	// IncludedWith are names that admit it too when an include list has them.
	IncludedWith []string
	// Always admits it whatever the list says.
	Always bool
}
