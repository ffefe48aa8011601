package bufcheck

import (
	"iter"
	"reflect"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/extent"
)

// index holds the owned buffers by address, so that a search costs the same however
// many there are. A small buffer is listed in each line of memory that it touches, and
// a large one in each page.
type index struct {
	lines, pages cells
	smallInPage  map[uintptr]int // spares the search of a page's lines
}

const (
	lineBytes  = 64
	smallBytes = 512
	pageBytes  = 16 << 10
)

// owned is a buffer, and the call that made the request which owns it.
type owned struct {
	buffer datatype.Buffer
	call   calls.ID
}

// cells counts, for each line or page, the requests that own each buffer.
type cells map[uintptr]map[owned]int

func newIndex() index { return index{cells{}, cells{}, map[uintptr]int{}} }

// indexedExtent is where b is listed. One that is not contiguous collides only with the
// same layout at the same address.
func indexedExtent(b datatype.Buffer) extent.Extent {
	if _, contiguous := b.Contiguous(); !contiguous {
		origin := reflect.ValueOf(b).FieldByName("origin").Pointer() // addresses stay out of the API
		return extent.Extent{Low: origin, High: origin + 1}
	}
	return extent.Of(b)
}

// cellsOf yields the numbers of the lines or pages that e touches.
func cellsOf(e extent.Extent, cellBytes uintptr) iter.Seq[uintptr] {
	return func(yield func(uintptr) bool) {
		for n := e.Low / cellBytes; !e.IsEmpty() && n <= (e.High-1)/cellBytes && yield(n); {
			n++
		}
	}
}

// adjust changes how many requests own a buffer.
func (x *index) adjust(o owned, by int) {
	e := indexedExtent(o.buffer)
	if e.High-e.Low > smallBytes {
		x.pages.adjust(cellsOf(e, pageBytes), o, by)
		return
	}
	x.lines.adjust(cellsOf(e, lineBytes), o, by)
	for page := range cellsOf(e, pageBytes) {
		adjustCount(x.smallInPage, page, by)
	}
}

func (c cells) adjust(numbers iter.Seq[uintptr], o owned, by int) {
	for n := range numbers {
		if c[n] == nil {
			c[n] = map[owned]int{}
		}
		if adjustCount(c[n], o, by); len(c[n]) == 0 {
			delete(c, n)
		}
	}
}

func adjustCount[K comparable](counts map[K]int, key K, by int) {
	if counts[key] += by; counts[key] == 0 {
		delete(counts, key)
	}
}

// near yields every owned buffer that may collide with b, some more than once.
func (x *index) near(b datatype.Buffer) iter.Seq[owned] {
	return func(yield func(owned) bool) {
		e := indexedExtent(b)
		for page := range cellsOf(e, pageBytes) {
			if !x.pages.yieldAll(page, yield) {
				return
			}
			if x.smallInPage[page] == 0 {
				continue
			}
			inPage := extent.Extent{Low: max(e.Low, page*pageBytes), High: min(e.High, (page+1)*pageBytes)}
			for line := range cellsOf(inPage, lineBytes) {
				if !x.lines.yieldAll(line, yield) {
					return
				}
			}
		}
	}
}

func (c cells) yieldAll(n uintptr, yield func(owned) bool) bool {
	for o := range c[n] {
		if !yield(o) {
			return false
		}
	}
	return true
}
