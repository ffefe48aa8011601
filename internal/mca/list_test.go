package mca

import (
	"strings"
	"testing"
)

// FuzzList checks that a list and its negation admit opposite components.
func FuzzList(f *testing.F) {
	for _, seed := range []string{"self,vader", " TCP , ,sm", "^tcp", "a,^b", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		list, err := parseList(text)
		if misplaced := strings.LastIndex(strings.TrimSpace(text), "^") > 0; misplaced != (err != nil) {
			t.Fatalf("got %v", err)
		}
		if !list.includes() {
			return
		}
		negation, err := parseList("^" + text)
		for _, c := range []*Component{{Name: "tcp"}, {Name: "shm", Naming: Naming{Aliases: []string{"sm", "vader"}}}} {
			if err != nil || list.Admits(c) == negation.Admits(c) {
				t.Fatalf("the list and its negation agree on %s, %v", c.Name, err)
			}
		}
	})
}
