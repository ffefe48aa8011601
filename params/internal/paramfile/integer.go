package paramfile

import (
	"strconv"
	"strings"
)

// ParseInteger reads an integer as parameters spell it: one of Go's literals,
// which include C's, and then perhaps k, m or g for a power of 1024.
func ParseInteger(text string) (n int, ok bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	if text == "" {
		return 0, false
	}
	shift := 10 * (1 + strings.IndexByte("kmg", text[len(text)-1]))
	if shift > 0 {
		text = text[:len(text)-1]
	}
	value, err := strconv.ParseInt(text, 0, strconv.IntSize-shift)
	return int(value) << shift, err == nil
}
