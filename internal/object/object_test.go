package object_test

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"net/url"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/object"
)

type (
	byValue   struct{ P *int }
	byPointer struct{ P *int }
	boxed     struct{ Inner any }
	pair      struct{ Both [2]*byValue }
	binary    struct {
		Key  int
		Kids [2]*binary
	}
	Embedded struct{ Inner *float64 }
	// version cannot encode its zero value.
	version struct{ n byte }
	// mixed has a pointer in every place that gob treats in its own way.
	mixed struct {
		*Embedded
		Int    *int
		Twice  **int8
		Bool   *bool
		Text   *string
		Number *complex128
		Bytes  *[]byte
		Table  *map[string]int
		Empty  *struct{}
		Array  *[2]uint16
		Time   *time.Time
		Any    any
		ToAny  *any
		List   []*mixed
		Values []mixed
		Fixed  [2]*string
		Map    map[int]*mixed
		Next   *mixed
		Plain  float32
	}
)

func (v version) MarshalBinary() ([]byte, error) {
	if v.n == 0 {
		return nil, errors.New("no version")
	}
	return []byte{v.n}, nil
}

func (v *version) UnmarshalBinary(data []byte) error {
	v.n = data[0]
	return nil
}

type versioned struct {
	Versions [1]version
	Unset    version
	P        *int
}

func init() {
	gob.Register(boxed{})
	gob.Register([1]any{})
	for _, v := range []any{byValue{}, &byPointer{}, pair{}, binary{}, &mixed{}, []*int{}, versioned{}, new(big.Int), []any{}} {
		gob.Register(v)
	}
}

func convert[To, From any](v From) (got To, err error) {
	data, err := object.Encode(v)
	if err != nil {
		return got, err
	}
	return object.Decode[To](data)
}

func arrivesAs[To, From any](t *testing.T, v From, want To) {
	t.Helper()
	if got, err := convert[To](v); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%#v arrives as %#v, %v; want %#v", v, got, err, want)
	}
}

func arrives[T any](t *testing.T, v T) {
	t.Helper()
	arrivesAs(t, v, v)
}

func refused[To, From any](t *testing.T, v From, text string) {
	t.Helper()
	if _, err := convert[To](v); !errors.Is(err, errs.ErrType) || !strings.Contains(err.Error(), text) {
		t.Errorf("%T as %v: got %v, want ErrType that says %q", v, reflect.TypeFor[To](), err, text)
	}
}

func TestPointersKeepWhetherTheyAreNil(t *testing.T) {
	arrives(t, struct{ Seed, Unset *int }{Seed: new(0)})
	arrives(t, struct{ F *float64 }{new(math.Copysign(0, -1))})
	arrives(t, struct{ S *[]int }{new([]int)})
	arrives(t, (*int)(nil))
	arrives(t, new(0))
	arrives(t, new((*int)(nil)))
	arrives(t, (*big.Int)(nil))
	arrives(t, []*big.Int{nil, big.NewInt(7)})
	arrives(t, struct{ U *url.URL }{new(url.URL)})
	arrives(t, [][]*string{{nil, new("")}, nil})
	arrives(t, map[string]*bool{"nil": nil, "false": new(false)})
	arrives(t, map[*int]string{nil: "nil"})
	arrives(t, &binary{Kids: [2]*binary{nil, {Key: 1}}})
	arrives(t, []any{nil, 0, (*int)(nil), (*byValue)(nil), (*byPointer)(nil), (*big.Int)(nil), new((*int)(nil))})
	arrives(t, []any{byValue{new(0)}, &byPointer{new(0)}, pair{}, []*int{nil}, []any{[]any{byValue{new(0)}}}})
	arrives[any](t, (*byPointer)(nil))
	arrives[any](t, versioned{Versions: [1]version{{3}}, P: new(0)})
}

func TestMapKeysThatEqualNothing(t *testing.T) {
	type key struct {
		F float64
		P *int
	}
	got, err := convert[map[key]*int](map[key]*int{{math.NaN(), nil}: new(0), {1, new(0)}: nil})
	if len(got) != 2 {
		t.Fatalf("got %v, %v", got, err)
	}
	for k, v := range got {
		if (k.P == nil) != math.IsNaN(k.F) || (v == nil) != (k.F == 1) {
			t.Errorf("%+v has %v", k, v)
		}
	}
}

// fill sets v at random, with many nils and zeros. It makes no empty slice, no nil
// map outside a field and no unregistered pointer, all of which gob changes.
func fill(r *rand.Rand, v reflect.Value, depth int) {
	if v.Kind() != reflect.Struct && r.IntN(depth+2) < 2 {
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(r, v.Elem(), depth-1)
	case reflect.Interface:
		choices := []any{0, "", byValue{}, (*byPointer)(nil), pair{}, (*mixed)(nil), []*int(nil)}
		dynamic := reflect.New(reflect.TypeOf(choices[r.IntN(len(choices))])).Elem()
		fill(r, dynamic, depth-1)
		v.Set(dynamic)
	case reflect.Struct:
		for f, value := range v.Fields() {
			if f.IsExported() {
				fill(r, value, depth)
			}
		}
	case reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		}
		for i := range v.Len() {
			fill(r, v.Index(i), depth-1)
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range r.IntN(3) {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			fill(r, key, 9)
			fill(r, value, depth-1)
			v.SetMapIndex(key, value)
		}
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Complex128:
		v.SetComplex(1i)
	default:
		v.Set(reflect.ValueOf(1 + r.IntN(99)).Convert(v.Type()))
	}
}

func randomValue(seed int) (v *mixed) {
	fill(rand.New(rand.NewPCG(uint64(seed), 1)), reflect.ValueOf(&v).Elem(), 1+seed%4)
	return v
}

func TestRandomValuesArriveEqual(t *testing.T) {
	for seed := range 500 {
		v := randomValue(seed)
		if got, err := convert[*mixed](v); err != nil || !reflect.DeepEqual(got, v) {
			t.Fatalf("seed %d: %+v arrives as %+v, %v", seed, v, got, err)
		}
		if v == nil {
			continue
		}
		// A receiver that lacks fields must skip them, whatever they hold.
		if got, err := convert[struct{ Plain float64 }](v); err != nil || got.Plain != float64(v.Plain) {
			t.Fatalf("seed %d: the last field, %v, arrives as %v, %v", seed, v.Plain, got.Plain, err)
		}
		// Each field alone decides whether gob suffices.
		for f, value := range reflect.ValueOf(*v).Fields() {
			var alone mixed
			alone.Fixed = [2]*string{new("a"), new("b")}
			reflect.ValueOf(&alone).Elem().Field(f.Index[0]).Set(value)
			if got, err := convert[mixed](alone); err != nil || !reflect.DeepEqual(got, alone) {
				t.Fatalf("seed %d: the field %s arrives as %+v, %v", seed, f.Name, got, err)
			}
		}
	}
}

func TestWhatGobKeepsIsPlainGob(t *testing.T) {
	want := []byValue{{new(1)}, {nil}}
	data, err := object.Encode(want)
	var got []byValue
	if err = errors.Join(err, gob.NewDecoder(bytes.NewReader(data)).Decode(&got)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestTheReceiversTypeMayDifferAsInGob(t *testing.T) {
	type sent struct {
		Zero    *int
		Inner   float64
		Dropped []any
		Count   int32
		Call    func()
		hidden  *int
	}
	type received struct {
		Count *int64
		Embedded
		Zero  int8
		Added string
	}
	arrivesAs(t, sent{Zero: new(0), Inner: 2, Dropped: []any{"a", nil, byValue{}}, Count: 3, Call: func() {}, hidden: new(0)},
		received{Count: new(int64(3)), Embedded: Embedded{new(2.0)}})
	arrivesAs[any, any](t, &byValue{new(0)}, byValue{new(0)}) // as it was registered
	arrivesAs(t, []**int{new((*int)(nil))}, []*int{nil})

	zero := byValue{new(0)}
	refused[int](t, (*int)(nil), "nil pointer")
	refused[[]int](t, []*int{nil}, "nil pointer")
	refused[[1]*int](t, []*int{nil}, "the slice")
	refused[[1]*int](t, [2]*int{}, "array of 2")
	refused[string](t, zero, "the struct")
	refused[time.Time](t, zero, "the struct")
	refused[Embedded](t, zero, "none of the fields")
	refused[struct{ P string }](t, zero, "string")
	refused[[]fmt.Stringer](t, []any{zero}, "not assignable")
}

func TestWhatCannotBeSent(t *testing.T) {
	type unregistered struct{ P *int }
	type loop *loop
	var self loop
	self = &self
	list := make([]any, 2)
	list[0], list[1] = (*int)(nil), list
	refused[any, any](t, unregistered{new(0)}, "not registered")
	refused[any, any](t, binary{}, "array of pointers to itself")
	refused[[]*version](t, []*version{nil, {}}, "no version")
	refused[[]any](t, list, "contains itself")
	refused[loop](t, self, "contains itself")
	refused[struct{ L loop }](t, struct{ L loop }{self}, "contains itself")
	refused[loop](t, byValue{new(0)}, "cannot hold")
}

type link struct {
	Value *int
	Next  *link
}

func TestALongListThatIsSharedIsNoCycle(t *testing.T) {
	var head *link
	for i := range 1000 {
		head = &link{new(i), head}
	}
	arrives(t, []*link{head, head})
}

func TestNestedInterfacesTakeLinearMemory(t *testing.T) {
	for name, wrap := range map[string]func(any) any{
		"slice":  func(v any) any { return []any{v} },
		"struct": func(v any) any { return boxed{v} },
		"array":  func(v any) any { return [1]any{v} },
	} {
		allocated := func(depth int) uint64 {
			var nested any = 1
			for range depth {
				nested = wrap(nested)
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			arrives(t, nested)
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		if small, large := allocated(500), allocated(5000); large > 20*small {
			t.Errorf("%s: ten times the depth allocates %d bytes after %d", name, large, small)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for seed := range 8 {
		data, _ := object.Encode(randomValue(seed))
		f.Add(data)
		f.Add(data[:len(data)/2])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if v, err := object.Decode[*mixed](data); err != nil && (v != nil || !errors.Is(err, errs.ErrType)) {
			t.Errorf("got %v, %v", v, err)
		}
	})
}
