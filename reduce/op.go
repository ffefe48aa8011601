// Package reduce holds the operators of reductions and scans. Applications use
// them under package mpi. A component binds an [Op] to a datatype, and applies
// the resulting [Kernel] to packed bytes.
package reduce

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/typesig"
	"github.com/mica-mpi/mica/reduce/internal/kernel"
)

// An Op is an associative operator. It is immutable and safe for concurrent use.
// A nil or zero Op is invalid.
type Op struct {
	name string
	// domain says what the operator applies to, for errors. It is empty only in
	// the zero Op.
	domain  string
	ordered bool // the operator does not commute
	code    typesig.Operator
	user    *userOp // nil for a predefined operator
}

const (
	numbers      = "integers, floats and complex numbers"
	realNumbers  = "integers and floats"
	truthValues  = "booleans and integers"
	integers     = "integers"
	windows      = "the accumulations of a window"
	indexedReals = "Loc values that hold an integer or a float"
)

// The predefined operators. All commute. Each applies to the basic elements of any
// type that has one kind of them, be it named, an array, a struct or derived.
var (
	// Sum adds numbers. Integers wrap, as in Go.
	Sum = predefined(typesig.Sum, numbers)
	// Prod multiplies numbers. Integers wrap, as in Go.
	Prod = predefined(typesig.Prod, numbers)
	// Min is Go's min on integers and floats: NaN wins, and -0 is less than +0.
	Min = predefined(typesig.Min, realNumbers)
	// Max is Go's max on integers and floats: NaN wins, and +0 is more than -0.
	Max = predefined(typesig.Max, realNumbers)

	// Land is logical and, on booleans and integers. Integers give 0 or 1.
	Land = predefined(typesig.Land, truthValues)
	// Lor is logical or, on booleans and integers. Integers give 0 or 1.
	Lor = predefined(typesig.Lor, truthValues)
	// Lxor is logical exclusive or, on booleans and integers. Integers give 0 or 1.
	Lxor = predefined(typesig.Lxor, truthValues)

	// Band is bitwise and, on integers.
	Band = predefined(typesig.Band, integers)
	// Bor is bitwise or, on integers.
	Bor = predefined(typesig.Bor, integers)
	// Bxor is bitwise exclusive or, on integers.
	Bxor = predefined(typesig.Bxor, integers)

	// MinLoc keeps the [Loc] with the least value.
	MinLoc = predefined(typesig.MinLoc, indexedReals)
	// MaxLoc keeps the [Loc] with the greatest value.
	MaxLoc = predefined(typesig.MaxLoc, indexedReals)
)

// The operators that only a window's accumulations take. Both apply to every type.
var (
	// Replace stores the origin's value.
	Replace = &Op{name: "Replace", domain: windows, ordered: true}
	// NoOp leaves the target's value, so that a fetch only reads it.
	NoOp = &Op{name: "NoOp", domain: windows, ordered: true}
)

func predefined(code typesig.Operator, domain string) *Op {
	return &Op{name: code.String(), domain: domain, code: code}
}

// Loc is the element of [MinLoc] and [MaxLoc], for an integer or float T. A NaN
// beats every number. Equal values, and two NaNs, go to the lower Index.
type Loc[T any] struct {
	Value T
	Index int
}

// Commutative reports whether the operands may be taken in any order. It is false
// for a nil Op.
func (op *Op) Commutative() bool { return op != nil && !op.ordered }

// String returns the operator's name, which is the same on every rank.
func (op *Op) String() string {
	if op == nil || op.name == "" {
		return "invalid operator"
	}
	return op.name
}

// Bind returns the kernel that applies op to packed data of type t. An invalid
// operator, or one that has no meaning on t, is [errs.ErrOp]; an invalid t gives
// its own error. A type with no basic elements, such as that of the zero Buffer,
// binds to every valid operator but [Replace] and [NoOp], which have no kernel.
func (op *Op) Bind(t *datatype.Type) (Kernel, error) {
	switch {
	case op == nil || op.domain == "":
		return Kernel{}, errs.New(errs.ErrOp, "the operator is nil or zero; use a predefined one, such as Sum, or NewOp")
	case op.domain == windows:
		return Kernel{}, errs.New(errs.ErrOp, "%v has no meaning in a reduction; it applies to %s", op, windows)
	case op.user != nil && op.user.err != nil:
		return Kernel{}, op.user.err
	case t.Err() != nil:
		return Kernel{}, t.Err()
	}
	content := typesig.ContentOf(t)
	kind := content.Kind
	if op.code == typesig.MinLoc || op.code == typesig.MaxLoc {
		kind = content.LocKind
	}
	k := Kernel{labelled: typesig.With(typesig.Reduced(op.code, kind)), op: op}
	if op.user == nil {
		k.loop = kernel.For(op.code, kind)
	} else if op.user.appliesTo(content) {
		return k, nil
	}
	if k.loop == nil && content.Kind != typesig.None {
		return Kernel{}, op.meaningless(t, content.Kind)
	}
	return k, nil
}

func (op *Op) meaningless(t *datatype.Type, kind typesig.Kind) error {
	name := t.String()
	if name != kind.String() {
		name += ", which holds " + kind.String()
	}
	return errs.New(errs.ErrOp, "%v has no meaning on %s; it applies to %s", op, name, op.domain)
}
