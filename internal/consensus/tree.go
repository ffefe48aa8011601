package consensus

// The tree is binomial: a member's first parent is its number without its lowest set bit.
// A member whose parent is lost turns to its nearest living ancestor or, if it has none,
// to the lowest living member, which is the root.

const none = -1

// tree returns this member's neighbors, given the losses that it knows of. The largest
// subtrees come first.
func (a *Agreement) tree() (parent int32, children []int32) {
	lost := a.known.Lost
	for parent = a.self; parent > 0; {
		if parent &= parent - 1; !lost.Has(parent) {
			return parent, a.appendLivingBelow(nil, a.self)
		}
	}
	for lost.Has(parent) {
		parent++
	}
	if parent != a.self {
		return parent, a.appendLivingBelow(nil, a.self)
	}
	return none, a.appendLivingBelow(nil, 0)
}

// appendLivingBelow appends the nearest descendants of member that are neither lost nor
// this member.
func (a *Agreement) appendLivingBelow(to []int32, member int32) []int32 {
	distance := int32(1)
	for member&distance == 0 && member+distance < a.size {
		distance *= 2
	}
	for distance /= 2; distance > 0; distance /= 2 {
		if child := member + distance; child == a.self || a.known.Lost.Has(child) {
			to = a.appendLivingBelow(to, child)
		} else {
			to = append(to, child)
		}
	}
	return to
}
