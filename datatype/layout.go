package datatype

import "hash/maphash"

// A layout says where packed bytes lie in memory, relative to the first of them.
// It is a run of adjacent bytes, a loop over one layout, or a list of parts.
// Loops stay loops, so a layout grows with the arguments that built it and never
// with their values. Layouts are immutable, shared and never empty.
type layout struct {
	bytes int // packed

	body   *layout // of a loop, which repeats it bytes/body.bytes times
	stride int

	parts []part // of a list

	shape uint64 // a hash of all of the above, to compare layouts in constant time
}

// A part of a list holds its packed bytes [start, start+bytes).
type part struct {
	displ, start, bytes int
	body                *layout // nil for a run
}

var shapeSeed = maphash.MakeSeed()

func mixShape(shape uint64, x, y int, body *layout) uint64 {
	words := [4]uint64{shape, uint64(x), uint64(y)}
	if body != nil {
		words[3] = body.shape
	}
	return maphash.Comparable(shapeSeed, words)
}

func (l *layout) isRun() bool { return l.body == nil && l.parts == nil }

// run returns nil for no bytes.
func run(bytes int) *layout {
	if bytes == 0 {
		return nil
	}
	return &layout{bytes: bytes, shape: uint64(bytes)}
}

// loop returns count copies of body, stride bytes apart, in the simplest form.
func loop(count, stride int, body *layout) *layout {
	bytes := count * body.bytes
	switch {
	case count == 1:
		return body
	case body.isRun() && stride == body.bytes:
		return run(bytes)
	case body.body != nil && body.continuedBy(stride):
		stride, body = body.stride, body.body
	}
	return &layout{bytes: bytes, body: body, stride: stride, shape: mixShape(0, bytes, stride, body)}
}

// continuedBy reports whether a copy of the loop l, displ bytes on, starts where
// the next turn of l would.
func (l *layout) continuedBy(displ int) bool {
	turns := l.bytes / l.body.bytes
	return displ%turns == 0 && displ/turns == l.stride
}

// appendPart adds body at displ, merging runs that touch.
func appendPart(parts []part, displ int, body *layout) []part {
	next := part{displ: displ, bytes: body.bytes}
	if !body.isRun() {
		next.body = body
	}
	if len(parts) > 0 {
		last := &parts[len(parts)-1]
		if last.body == nil && next.body == nil && last.displ+last.bytes == displ {
			last.bytes += next.bytes
			return parts
		}
		next.start = last.start + last.bytes
	}
	return append(parts, next)
}

// list returns the layout of parts, the first of which lies at 0, or nil for none.
func list(parts []part) *layout {
	if len(parts) == 0 {
		return nil
	}
	head, last := parts[0], parts[len(parts)-1]
	if head.body == nil {
		head.body = run(head.bytes)
	}
	if len(parts) == 1 {
		return head.body
	}
	if evenlySpaced(parts) {
		return loop(len(parts), parts[1].displ, head.body)
	}
	l := &layout{bytes: last.start + last.bytes, parts: parts}
	for _, p := range parts {
		l.shape = mixShape(l.shape, p.displ, p.bytes, p.body)
	}
	return l
}

// evenlySpaced reports whether two or more parts are a loop written out.
func evenlySpaced(parts []part) bool {
	for i, p := range parts[1:] {
		before := parts[i]
		if p.bytes != before.bytes || p.body != before.body || p.displ-before.displ != parts[1].displ {
			return false
		}
	}
	return true
}
