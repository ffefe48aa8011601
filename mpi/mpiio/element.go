package mpiio

import (
	"encoding/binary"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/typesig"
)

// element is a type that both Go and NumPy have.
type element struct {
	family byte // NumPy's letter
	bytes  int
}

// families has the names that Go and NumPy share, less their numbers of bits.
var families = map[byte]string{'b': "bool", 'i': "int", 'u': "uint", 'f': "float", 'c': "complex"}

func (e element) String() string {
	if e.family == 'b' && e.bytes == 1 {
		return families[e.family]
	}
	return families[e.family] + strconv.Itoa(8*e.bytes)
}

func elementOf(t *datatype.Type) (element, error) {
	if err := t.Err(); err != nil {
		return element{}, err
	}
	for family := range families {
		if e := (element{family, t.Size()}); strings.EqualFold(e.String(), typesig.ContentOf(t).Kind.String()) {
			return e, nil
		}
	}
	if typesig.ContentOf(t).Kind == typesig.BFloat16 {
		return element{}, errs.New(errs.ErrType, "NumPy has no type for %v; convert it to float32, or its bits to uint16", t)
	}
	return element{}, errs.New(errs.ErrType, "%v is none of NumPy's booleans, integers, floats and complex numbers; "+
		"make the parts of a larger element a dimension, or an array each", t)
}

// nativeOrder is NumPy's mark of this machine's byte order.
var nativeOrder = map[uint16]string{1: "<", 1 << 8: ">"}[binary.NativeEndian.Uint16([]byte{1, 0})]

// descr returns NumPy's text for e on this machine, such as "<f8".
func (e element) descr() string {
	order := nativeOrder
	if e.bytes == 1 {
		order = "|"
	}
	return order + string(e.family) + strconv.Itoa(e.bytes)
}

var plainDescr = regexp.MustCompile(`^([<>=|]?)([biufc])([0-9]{1,2})$`)

// match checks that a file's descr is e, and reports whether its bytes are in the other order.
func (e element) match(path, descr string) (swapped bool, err error) {
	parts := plainDescr.FindStringSubmatch(descr)
	if parts == nil {
		return false, errs.New(errs.ErrType, "%s holds elements of dtype %.200q, and not %v (%s)", path, descr, e, e.descr())
	}
	bytes, _ := strconv.Atoi(parts[3])
	if found := (element{parts[2][0], bytes}); found != e {
		return false, errs.New(errs.ErrType, "%s holds %v (%s), and not %v (%s)", path, found, descr, e, e.descr())
	}
	return e.bytes > 1 && strings.ContainsAny(parts[1], "<>") && parts[1] != nativeOrder, nil
}

// swap changes the byte order of packed elements.
func (e element) swap(packed []byte) {
	numberBytes := e.bytes
	if e.family == 'c' {
		numberBytes /= 2
	}
	for number := range slices.Chunk(packed, numberBytes) {
		slices.Reverse(number)
	}
}
