// Package params holds a session's typed parameters: what each accepts, its
// value, and where that value came from.
//
// A component declares its parameters with the [Registrar] that it is given, and
// reads each [Param]: with Get for the session's value, or with In for a
// communicator's, whose [Values] its Info may override and later changes leave
// alone. An application needs only [Args], and that only with mpi.WithFlags.
//
// A session calls [Load], makes the registrars with [Set.For], and then calls
// [Set.Check] to learn of bad values and misspelt names. A component's test can
// do the same without a session.
//
// From strongest to weakest, a value comes from Info, the site's override file,
// the API, the command line, the environment, another file or the default. Every error matches
// [github.com/mica-mpi/mica/errs.ErrArg].
package params

import "strconv"

// Spec declares a parameter. The registrar keeps its slices, which must not
// change afterwards.
type Spec struct {
	// Name is relative to the registrar: "priority" becomes
	// coll_tuned_priority. The empty name is the framework's own, as "coll".
	Name string
	// Help says what the parameter does, in a sentence or two.
	Help string
	// Level is the audience: 1-3 users, 4-6 tuners, 7-9 developers. 0 means 9.
	Level int
	// Scope says when the parameter may be set and whether ranks must agree.
	Scope Scope
	// Synonyms are other relative names for the same value.
	Synonyms []string
	// Algorithms, if not empty, names the only algorithms on which the parameter
	// has an effect. It informs tools, such as a tuner, and restricts nothing.
	Algorithms []string
}

// Scope says when a parameter may be set and whether ranks must agree on it.
// [Set.Change] accepts every scope but Readonly and Constant.
type Scope int

// The scopes, as in the MPI tool information interface. Mica treats the last four
// alike, and a communicator's ranks must agree on every coll parameter that is not Local.
const (
	Readonly Scope = iota // set at start-up, or by Info
	Constant              // never set
	Local                 // may differ from rank to rank
	Group                 // set consistently across a group
	GroupEq               // set identically across a group
	All                   // set consistently across the job
	AllEq                 // set identically across the job
)

var scopeNames = [...]string{"readonly", "constant", "local", "group", "group_eq", "all", "all_eq"}

// String returns the scope's name as Open MPI spells it, such as "all_eq".
func (s Scope) String() string {
	if !s.valid() {
		return "Scope(" + strconv.Itoa(int(s)) + ")"
	}
	return scopeNames[s]
}

func (s Scope) valid() bool    { return s >= Readonly && s <= AllEq }
func (s Scope) settable() bool { return s != Readonly && s != Constant }

const maxLevel = 9

// Where a value can come from; a file's source also holds its path and line.
const (
	fromDefault     = "default"
	fromEnvironment = "environment"
	fromCommandLine = "command line"
	fromAPI         = "API"
	fromInfo        = "Info"
)
