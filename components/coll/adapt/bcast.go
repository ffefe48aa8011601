package adapt

// Broadcast: each segment lands in the application's buffer, and leaves from
// there for every child, each at its own pace.
//
// Cost: with s segments of m bytes, in a tree of height h whose ranks have up to
// k children, at most k(h + s - 1)(α + mβ). No scratch.

func (r *run) advanceBcast(l *link) {
	if l == r.parent {
		for i := range r.children {
			r.postBcast(&r.children[i])
		}
	}
	r.postBcast(l)
}

func (r *run) postBcast(l *link) {
	limit := r.segments
	if l.sends && r.parent != nil {
		limit = r.parent.retired
	}
	l.postFrom(r.args.Recv, limit)
}
