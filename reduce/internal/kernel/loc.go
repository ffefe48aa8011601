package kernel

import "bytes"

// loc has the layout of reduce.Loc.
type loc[T any] struct {
	value T
	index int
}

func minLoc[T integer | float](dst, left, right []byte) { pickLocs[T](dst, left, right, false) }
func maxLoc[T integer | float](dst, left, right []byte) { pickLocs[T](dst, left, right, true) }

// pickLocs keeps the pairs with the least or greatest value.
func pickLocs[T integer | float](dst, left, right []byte, greatest bool) {
	_, l, r := operands[loc[T]](dst, left, right)
	for i := range l {
		copyWinner(dst, left, right, i, sizeOf[loc[T]](), l[i], r[i], greatest)
	}
}

// copyWinner sets pair i of dst to that of left or right, which stand for a and b. A NaN
// beats every number, as in Min and Max. Equal values, and two NaNs, go to the lower index,
// and then to the lower bytes, so that the order of operands never matters.
func copyWinner[T integer | float](dst, left, right []byte, i, size int, a, b loc[T], greatest bool) {
	winner, other := left[i*size:][:size], right[i*size:][:size]
	var rightWins bool
	switch aNaN, bNaN := a.value != a.value, b.value != b.value; {
	case aNaN != bNaN:
		rightWins = bNaN
	case !aNaN && a.value != b.value:
		rightWins = (b.value > a.value) == greatest
	case a.index != b.index:
		rightWins = b.index < a.index
	default:
		rightWins = bytes.Compare(other, winner) < 0
	}
	if rightWins {
		winner = other
	}
	// Bytes are copied, not fields, so that the padding is defined too.
	copy(dst[i*size:][:size], winner)
}
