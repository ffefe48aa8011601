//go:build long

package object_test

import "testing"

func TestTheDeepestInterfaces(t *testing.T) {
	var nested any = 1
	for range 1<<20 - 2 {
		nested = boxed{nested}
	}
	got, err := convert[any](nested)
	depth := 0
	for box, ok := got.(boxed); ok; box, ok = box.Inner.(boxed) {
		depth++
	}
	if err != nil || depth != 1<<20-2 {
		t.Errorf("%d levels arrive, %v", depth, err)
	}
	refused[any](t, any(boxed{nested}), "nested more than")
}

func TestTheLongestList(t *testing.T) {
	for _, value := range []int{0, 1} { // in parts, and as plain gob
		var head *link
		for range 1<<20 - 1 {
			head = &link{new(value), head}
		}
		got, err := convert[*link](head)
		length := 0
		for ; got != nil && *got.Value == value; got = got.Next {
			length++
		}
		if err != nil || length != 1<<20-1 {
			t.Errorf("%d links arrive, %v", length, err)
		}
		refused[*link](t, &link{Next: head}, "nested more than")
	}
}
