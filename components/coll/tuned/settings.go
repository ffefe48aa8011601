package tuned

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/components/coll/tuned/internal/rules"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/algorithm"
	"github.com/mica-mpi/mica/params"
)

const (
	defaultPriority = 30
	defaultFanout   = 4
)

// knobKind is one field of an algorithm's tuning, as parameters present it.
type knobKind struct {
	field      algorithm.Field
	of         func(*algorithm.Tuning) *int
	suffix     string
	help       string
	def, least int
	// common, if not empty, names the parameter that gives every operation's default.
	common string
}

var knobKinds = []knobKind{
	{
		field: algorithm.SegmentBytes, of: func(t *algorithm.Tuning) *int { return &t.SegmentBytes },
		suffix: "segmentsize", help: "Bytes in a segment (0: unsegmented, unless tuned chooses the algorithm)",
	},
	{
		field: algorithm.TreeFanout, of: func(t *algorithm.Tuning) *int { return &t.TreeFanout },
		suffix: "tree_fanout", help: "Most children of a rank in a tree", def: defaultFanout, common: "init_tree_fanout",
	},
	{
		field: algorithm.ChainFanout, of: func(t *algorithm.Tuning) *int { return &t.ChainFanout },
		suffix: "chain_fanout", help: "Number of chains", def: defaultFanout, common: "init_chain_fanout",
	},
	{
		field: algorithm.Radix, of: func(t *algorithm.Tuning) *int { return &t.Radix },
		suffix: "knomial_radix", help: "Radix of the k-nomial tree", def: defaultFanout, least: 2,
	},
	{
		field: algorithm.MaxRequests, of: func(t *algorithm.Tuning) *int { return &t.MaxRequests },
		suffix: "max_requests", help: "Most messages in flight (0: no limit)",
	},
}

// overlay returns base with the fields that over sets.
func overlay(base, over algorithm.Tuning) algorithm.Tuning {
	for _, kind := range knobKinds {
		*kind.of(&base) = cmp.Or(*kind.of(&over), *kind.of(&base))
	}
	return base
}

// knob is one operation's parameter of some kind.
type knob struct {
	*knobKind
	own, inherited *params.Param[int]
}

// param returns the parameter that gives the knob its value.
func (k knob) param(values *params.Values) *params.Param[int] {
	if k.inherited != nil && k.own.IsDefault(values) {
		return k.inherited
	}
	return k.own
}

func (k knob) in(values *params.Values) int { return k.param(values).In(values) }

// operationSettings is empty for an operation with one algorithm.
type operationSettings struct {
	algorithm *params.Param[int]
	knobs     []knob
}

// forced returns the number of the algorithm that the user chose, or 0.
func (o *operationSettings) forced(values *params.Values) int {
	if o.algorithm == nil {
		return 0
	}
	return o.algorithm.In(values)
}

func (o *operationSettings) tuning(values *params.Values) (t algorithm.Tuning) {
	for _, k := range o.knobs {
		*k.of(&t) = k.in(values)
	}
	return t
}

type settings struct {
	priority   *params.Param[int]
	rulesOff   *params.Param[bool]
	rules      *params.Param[*rules.File]
	operations [len(menus)]operationSettings
}

func tunable(name, help string) params.Spec {
	return params.Spec{Name: name, Help: help, Level: 5, Scope: params.All}
}

func (s *settings) RegisterParams(r *params.Registrar) {
	s.priority = r.Int(params.Spec{
		Name: "priority",
		Help: "Priority of the tuned component. A negative one declines.",
	}, defaultPriority, math.MinInt, math.MaxInt)
	s.rulesOff = params.Parsed(r, params.Spec{
		Name: "use_dynamic_rules", Level: 6, Scope: params.Local,
		Help: "Not needed: forced algorithms and rules files always apply. If 0 or false, a rules file that cannot be read draws a warning, not an error.",
	}, "", saysOff)
	s.rules = params.Parsed(r, tunable("dynamic_rules_filename",
		"File of rules, classic or JSON, that choose algorithms by communicator and message size. "+
			"A forced algorithm beats them; they beat the built-in choice."), "", s.readRules)

	common := make(map[algorithm.Field]*params.Param[int])
	for _, kind := range knobKinds {
		if kind.common != "" {
			help := kind.help + ", for each operation whose own " + kind.suffix + " is not set."
			common[kind.field] = r.Int(tunable(kind.common, help), kind.def, kind.least, math.MaxInt32)
		}
	}
	for op := range coll.Operations() {
		if names := algorithmNames(op); names != nil {
			s.operations[op] = registerOperation(r, op, names, common)
		}
	}
}

func registerOperation(r *params.Registrar, op coll.Operation, names []string, common map[algorithm.Field]*params.Param[int]) operationSettings {
	name := op.String() + "_algorithm"
	help := "Algorithm of blocking " + op.String() + ". With ignore, or where its preconditions fail, tuned chooses."
	o := operationSettings{algorithm: r.Enum(tunable(name, help), 0, append([]string{"ignore"}, names...)...)}
	for i := range knobKinds {
		k := knob{knobKind: &knobKinds[i], inherited: common[knobKinds[i].field]}
		users := menus[op].users(k.field)
		if users == nil {
			continue
		}
		def := k.def
		if k.inherited != nil {
			def = k.inherited.Get()
		}
		spec := tunable(name+"_"+k.suffix, k.help+", when "+op.String()+" runs one of: "+strings.Join(users, ", ")+".")
		spec.Algorithms = users
		k.own = r.Int(spec, def, k.least, math.MaxInt32)
		o.knobs = append(o.knobs, k)
	}
	return o
}

func (s *settings) readRules(path string) (*rules.File, error) {
	if path == "" {
		return nil, nil
	}
	file, err := rules.Read(path, algorithmNames)
	if !s.rulesOff.Get() {
		return file, err
	}
	// Open MPI would not open the file, so a site may name one that is long gone.
	off := fmt.Sprintf("%s=false (from %s)", s.rulesOff.Name(), s.rulesOff.Source(nil))
	if err != nil {
		return &rules.File{Path: path, Notes: []string{fmt.Sprintf("ignoring the rules file, as %s allows: %v", off, err)}}, nil
	}
	file.Notes = append(file.Notes, fmt.Sprintf("%s does not turn off the rules in %s; set coll_tuned_dynamic_rules_filename to the empty string", off, path))
	return file, nil
}

// saysOff refuses no text, since only a plain no has any effect.
func saysOff(text string) (bool, error) {
	return slices.Contains([]string{"0", "f", "false", "n", "no", "off", "disabled"}, strings.ToLower(strings.TrimSpace(text))), nil
}
