package bufcheck

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/internal/extent"
)

func TestTheIndexFindsWhatASearchOfAllDoes(t *testing.T) {
	random, memory := rand.New(rand.NewPCG(1, 2)), make([]byte, 40*pageBytes)
	anyBuffer := func() datatype.Buffer {
		if random.IntN(4) == 0 {
			return datatype.View(memory[random.IntN(8)*1000:], 1, datatype.Vector(2, 1, 2+random.IntN(2), datatype.For[byte]()))
		}
		return datatype.Bytes(memory[random.IntN(36*pageBytes):][:random.IntN(1<<random.IntN(17))])
	}
	x := newIndex()
	var all []owned
	for range 20_000 {
		b := anyBuffer()
		collides := func(o owned) bool { return extent.Collide(b, o.buffer) }
		if got, want := slices.ContainsFunc(slices.Collect(x.near(b)), collides), slices.ContainsFunc(all, collides); got != want {
			t.Fatalf("a collision of %d bytes is found: %v, want %v", b.Len(), got, want)
		}
		all = append(all, owned{buffer: b})
		if x.adjust(owned{buffer: b}, 1); len(all) > 40 {
			x.adjust(all[0], -1)
			all = all[1:]
		}
	}
	for _, o := range all {
		x.adjust(o, -1)
	}
	if left := len(x.lines) + len(x.pages) + len(x.smallInPage); left != 0 {
		t.Errorf("%d entries are left", left)
	}
}

func TestASearchSeesFewBuffersHoweverManyAreOwned(t *testing.T) {
	const count = 20_000
	memory, strided := make([]int32, 200*count), datatype.Vector(2, 1, 2, datatype.For[int32]())
	for name, buffer := range map[string]func(i int) datatype.Buffer{
		"adjacent":  func(i int) datatype.Buffer { return datatype.Slice(memory[i:][:1]) },
		"identical": func(int) datatype.Buffer { return datatype.Slice(memory[:1]) },
		"strided":   func(i int) datatype.Buffer { return datatype.View(memory[3*i:], 1, strided) },
		"large":     func(i int) datatype.Buffer { return datatype.Slice(memory[200*i:][:200]) },
	} {
		x := newIndex()
		for i := range count {
			x.adjust(owned{buffer: buffer(i)}, 1)
		}
		if seen := len(slices.Collect(x.near(buffer(count / 2)))); seen == 0 || seen > 50 {
			t.Errorf("%s: a search sees %d of %d buffers", name, seen, count)
		}
	}
}
