package typesig

// Operator is what a reduction applies. The values travel in message envelopes.
type Operator uint8

// The predefined operators, and the one value that stands for all others.
const (
	Sum Operator = iota
	Prod
	Min
	Max
	Land
	Lor
	Lxor
	Band
	Bor
	Bxor
	MinLoc
	MaxLoc
	UserDefined
)

var operatorNames = [...]string{"Sum", "Prod", "Min", "Max", "Land", "Lor", "Lxor", "Band", "Bor", "Bxor", "MinLoc", "MaxLoc", "a NewOp"}

func (op Operator) String() string { return operatorNames[min(op, UserDefined)] }

// A Label says what kind of data a collective carries and, if it is a reduction,
// under which operator. The zero Label agrees with every other.
type Label uint16

// LabelBits is the width of a Label.
const (
	LabelBits = 2 * kindBits
	kindBits  = 5
)

// partBit lies above the operator, and marks the labels of OfPart.
const partBit Label = 1 << (LabelBits - 1)

// Moved returns the label of data that is only moved. Plain bytes need none.
func Moved(kind Kind) Label {
	if kind == Uint8 {
		return 0
	}
	return Label(kind)
}

// Reduced returns the label of a reduction. For MinLoc and MaxLoc, kind is that of
// the values.
func Reduced(op Operator, kind Kind) Label { return Label(op+1)<<kindBits | Label(kind) }

// Reduces reports whether l came from Reduced.
func (l Label) Reduces() bool { return l>>kindBits != 0 }

// OfPart returns the label of a reduction l that is a part of a call labelled whole.
func (l Label) OfPart(whole Label) Label {
	if l == whole&^partBit {
		return whole
	}
	return l | partBit
}

// IsOfWholeReduction reports whether l has the operator and kind that the application
// passed, and not others that a component chose for a part of the call.
func (l Label) IsOfWholeReduction() bool { return l.Reduces() && l&partBit == 0 }

func (l Label) operator() Operator { return Operator((l&^partBit)>>kindBits) - 1 }

// kind is bounded, since a label may come off the wire.
func (l Label) kind() Kind { return min(Kind(l%(1<<kindBits)), Mixed) }

// String returns text such as "float64" or "Sum of float64".
func (l Label) String() string {
	if l.Reduces() {
		return l.operator().String() + " of " + l.kind().String()
	}
	return l.kind().String()
}

// Agreement is how well the labels of two ranks fit.
type Agreement uint8

// The agreements.
const (
	Agree    Agreement = iota
	Doubtful           // they differ, but the result may be what the program means
	Conflict           // the result would be wrong
)

// Compare tells how well two labels fit. It is symmetric.
func (l Label) Compare(other Label) Agreement {
	op, otherOp, a, b := l.operator(), other.operator(), l.kind(), other.kind()
	switch {
	case (l^other)&^partBit == 0 || a == None || b == None || l.Reduces() != other.Reduces():
		return Agree
	case !l.Reduces():
		return Doubtful
	case op == UserDefined || otherOp == UserDefined:
		// A user's function may do what a predefined one does, or decode plain bytes.
		opaque := func(k Kind) bool { return k == Uint8 || k == Mixed }
		return doubtfulIf(a == b || opaque(a) || opaque(b) || Sum.sameBits(a, b))
	}
	return doubtfulIf(op == otherOp && op.sameBits(a, b))
}

func doubtfulIf(mayBeRight bool) Agreement {
	if mayBeRight {
		return Doubtful
	}
	return Conflict
}

// sameBits reports whether op turns any bytes into the same bytes, be they of kind a or b.
func (op Operator) sameBits(a, b Kind) bool {
	a, b = min(a, b), max(a, b)
	switch op {
	case Band, Bor, Bxor:
		return true
	case Land, Lor, Lxor:
		return a.Bytes() == b.Bytes()
	case Sum:
		return a == Float32 && b == Complex64 || a == Float64 && b == Complex128 || Prod.sameBits(a, b)
	case Prod:
		return b <= Int64 && a.Bytes() == b.Bytes()
	}
	return false
}

// Labelled lets a public type hold a Label without exporting it, as [Carrier] does a Content.
type Labelled struct{ label Label }

// With returns the Labelled that holds l.
func With(l Label) Labelled { return Labelled{l} }

func (l *Labelled) labelled() Label { return l.label }

// LabelOf returns the Label of a value that embeds a [Labelled].
func LabelOf(v interface{ labelled() Label }) Label { return v.labelled() }

// CallSignature returns the signature of a collective's messages: the top bits of a
// hash of what all ranks must have passed alike, and then the label.
func CallSignature(hash uint64, l Label) Signature {
	return Signature(hash>>32)>>LabelBits<<LabelBits | Signature(l)
}

// familyMask covers the upper half of a collective's hash.
const familyMask Signature = 0x7ff << 21

// Family returns the part of a collective's signature that its children share.
func (s Signature) Family() Signature { return s & familyMask }

// InFamily returns a child's signature, made one of its parent's family.
func (s Signature) InFamily(parent Signature) Signature { return s&^familyMask | parent.Family() }

// Label returns the label in a collective's signature.
func (s Signature) Label() Label { return Label(s % (1 << LabelBits)) }

// WithLabel returns a collective's signature with another label.
func (s Signature) WithLabel(l Label) Signature { return s>>LabelBits<<LabelBits | Signature(l) }
