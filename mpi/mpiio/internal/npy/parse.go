package npy

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// parse reads the dict of a header, in any order and spacing, as other writers than NumPy
// have their own.
func parse(text string) (h Header, err error) {
	text = strings.TrimSpace(text)
	values := map[string]string{}
	for _, item := range items(text, "{", "}") {
		key, value, _ := strings.Cut(item, ":")
		values[unquoted(strings.TrimSpace(key))] = strings.TrimSpace(value)
	}
	order, shape := values["fortran_order"], values["shape"]
	h = Header{Descr: unquoted(values["descr"]), FortranOrder: order == "True", Shape: []int{}}
	sizes := items(shape, "(", ")")
	switch {
	case !slices.Equal(slices.Sorted(maps.Keys(values)), []string{"descr", "fortran_order", "shape"}):
		return h, fmt.Errorf("its .npy header is not a dict of descr, fortran_order and shape: %.200q", text)
	case order != "True" && order != "False":
		return h, fmt.Errorf("its .npy header has fortran_order %.200q, and not True or False", order)
	case sizes == nil || len(sizes) > MaxDimensions:
		return h, fmt.Errorf("its .npy header has shape %.200q, and not a tuple of at most %d sizes", shape, MaxDimensions)
	}
	for _, size := range sizes {
		n, err := strconv.Atoi(strings.TrimSuffix(size, "L")) // Python 2 marks long integers
		if err != nil || n < 0 {
			return h, fmt.Errorf("its .npy header has shape %.200q, in which %.200q is no size", shape, size)
		}
		h.Shape = append(h.Shape, n)
	}
	return h, nil
}

// items splits a Python dict or tuple at its own commas. It returns nil if text is not
// within the brackets.
func items(text, opening, closing string) []string {
	if !strings.HasPrefix(text, opening) || !strings.HasSuffix(text, closing) {
		return nil
	}
	text = text[1 : len(text)-1]
	found, start, depth, quote := []string{}, 0, 0, byte(0)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '"':
			quote = c
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth--
		case c == ',' && depth == 0:
			found, start = append(found, strings.TrimSpace(text[start:i])), i+1
		}
	}
	if last := strings.TrimSpace(text[start:]); last != "" {
		found = append(found, last)
	}
	return found
}

// unquoted returns the contents of a Python string, and any other text as it is.
func unquoted(text string) string {
	if len(text) >= 2 && (text[0] == '\'' || text[0] == '"') && text[len(text)-1] == text[0] {
		return text[1 : len(text)-1]
	}
	return text
}
