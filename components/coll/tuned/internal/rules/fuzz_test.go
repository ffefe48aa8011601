package rules

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
)

var located = regexp.MustCompile(`^f(:[1-9]\d*)?: \S`)

// fuzzFormat starts from the examples of one format. A text must be refused with its
// place, or give legal rules that mean the same when written out as JSON.
func fuzzFormat(f *testing.F, example string, isJSON bool) {
	f.Add(example)
	for text := range malformed {
		if strings.ContainsAny(text, "{[") == isJSON {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := parse("f", text, names)
		if err != nil {
			if !located.MatchString(err.Error()) {
				t.Fatalf("no place in %q", err)
			}
			return
		}
		written := asJSON(t, file)
		again, err := parse("f", written, names)
		if err != nil || len(again.Notes) > 0 || asJSON(t, again) != written {
			t.Fatalf("%s reads back as %+v, %v", written, again, err)
		}
	})
}

func FuzzClassic(f *testing.F) { fuzzFormat(f, classicText, false) }
func FuzzJSON(f *testing.F)    { fuzzFormat(f, jsonText, true) }

// asJSON writes sizes as floating-point numbers, since that is how they are read.
func asJSON(t *testing.T, file *File) string {
	type object = map[string]any
	distributions := map[Placement]string{0: "any", SingleNode: "single-node", OnePerNode: "one-per-node"}
	collectives := object{}
	for op, blocks := range file.blocks {
		list := []object{}
		for _, b := range blocks {
			rules := []object{}
			for _, r := range b.rules {
				rules = append(rules, object{
					"msg_size_min": float64(r.bytes.least), "msg_size_max": float64(r.bytes.most),
					"alg": r.Algorithm, "faninout": r.Fanout, "seg_size": float64(r.SegmentBytes), "reqs": r.MaxRequests,
				})
			}
			list = append(list, object{
				"comm_size_min": float64(b.ranks.least), "comm_size_max": float64(b.ranks.most),
				"comm_rank_distribution": distributions[b.placement], "rules": rules,
			})
		}
		collectives[op.String()] = list
	}
	text, err := json.Marshal(object{"collectives": collectives})
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
