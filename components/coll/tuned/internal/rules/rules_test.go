package rules

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/mica-mpi/mica/framework/coll"
)

func names(op coll.Operation) []string {
	if op == coll.Gatherv {
		return nil
	}
	return []string{"one", "two", "three"}
}

const classicText = `rule-file-version-2 # comment
2
7 3
4 2
0 1 0 0
1024 2 3 0x100 8
8 0
16 2
0 0 0 0
5000000000 3 0 0
10 1  1 1
0 0 0 0
`

const jsonText = `{"$schema": "x", "rule_file_version": 3, "module": "tuned", "collectives": {
"bcast": [
  {"comm_size_max": 4, "comm_rank_distribution": "one-per-node", "rules": [{"alg": 3}]},
  {"comm_size_min": 2, "comm_size_max": 4, "comm_rank_distribution": "single-node", "rules": [
    {"alg": "from_the_future"}, {"alg": 4},
    {"msg_size_min": 1e1, "msg_size_max": 19.0, "alg": "Two", "faninout": 3, "seg_size": 256, "reqs": 8,},
    {"msg_size_min": 15, "msg_size_max": 9223372036854775807, "alg": 1, "segsize": 1},
  ]},
  {"comm_size_min": 3, "comm_size_max": "inf", "comm_rank_distribution": "any", "rules": [{"alg": "three"}]},
]}}`

type lookup struct {
	ranks     int
	placement Placement
	bytes     int
	want      Rule
}

var classicLookups = []lookup{
	{1, 0, 0, Rule{Algorithm: 1, Line: 5}}, // below every block
	{4, 0, 1023, Rule{Algorithm: 1, Line: 5}},
	{7, 0, 1024, Rule{Algorithm: 2, Fanout: 3, SegmentBytes: 256, MaxRequests: 8, Line: 6}},
	{8, 0, 1024, Rule{}},
	{15, 0, 0, Rule{}},
	{16, 0, 4999999999, Rule{Line: 9}},
	{4096, 0, 5000000000, Rule{Algorithm: 3, Line: 10}},
}

var jsonLookups = []lookup{
	{4, OnePerNode, 12, Rule{Algorithm: 3, Line: 3}},
	{1, OnePerNode | SingleNode, 12, Rule{Algorithm: 3, Line: 3}},
	{4, SingleNode, 9, Rule{}}, // later blocks are not tried
	{4, SingleNode, 10, Rule{Algorithm: 2, Fanout: 3, SegmentBytes: 256, MaxRequests: 8, Line: 6}},
	{2, SingleNode, 19, Rule{Algorithm: 2, Fanout: 3, SegmentBytes: 256, MaxRequests: 8, Line: 6}},
	{2, SingleNode, 20, Rule{Algorithm: 1, Line: 7}},
	{2, 0, 20, Rule{}},
	{3, 0, 20, Rule{Algorithm: 3, Line: 9}},
	{5, SingleNode, 0, Rule{Algorithm: 3, Line: 9}},
}

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rules")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLookupInEverySpelling(t *testing.T) {
	spellings := map[string]func(string) string{
		"plain": func(s string) string { return s },
		"BOM":   func(s string) string { return "\ufeff" + s },
		"CRLF":  strings.NewReplacer("\n", "\r\n").Replace,
		"CR":    strings.NewReplacer("\n", "\r").Replace,
		"tabs":  strings.NewReplacer(" ", "\t").Replace,
		"UTF-16": func(s string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return encoded
		},
	}
	for text, lookups := range map[string][]lookup{classicText: classicLookups, jsonText: jsonLookups} {
		for spelling, respell := range spellings {
			f, err := Read(write(t, respell(text)), names)
			if err != nil {
				t.Fatalf("%s: %v", spelling, err)
			}
			for _, l := range lookups {
				got := f.Block(coll.Bcast, l.ranks, l.placement).Rule(l.bytes)
				if got.bytes = (bounds{}); got != l.want {
					t.Errorf("%s, %+v: got %+v", spelling, l, got)
				}
			}
			if b := f.Block(coll.Reduce, 4, SingleNode); b != nil {
				t.Errorf("%s: reduce has rules: %+v", spelling, b)
			}
		}
	}
}

func TestVersion1IgnoresLineBreaks(t *testing.T) {
	f, err := parse("f", "1 7 1 2 2 0 1 0 0 64\n2\n0\n0", names)
	if err != nil {
		t.Fatal(err)
	}
	if b := f.Block(coll.Bcast, 2, 0); b.Rule(63).MaxRequests != 0 || b.Rule(64).Algorithm != 2 {
		t.Errorf("got %+v", b)
	}
}

func TestWhatIsPassedOverIsNoted(t *testing.T) {
	f, err := parse("f", jsonText, names)
	if err != nil {
		t.Fatal(err)
	}
	want := regexp.MustCompile(`^f:5: skipping .*"from_the_future".*\nf:5: skipping .* 4, .*\nf:7: ignoring the key "segsize".*seg_size.*$`)
	if got := strings.Join(f.Notes, "\n"); !want.MatchString(got) {
		t.Errorf("notes:\n%s", got)
	}
	f, err = parse("f", inRules(strings.Repeat(`{"alg": 9},`, 1000)), names)
	if err != nil || len(f.Notes) != maxNotes+1 {
		t.Errorf("a thousand skipped rules give %v, %v", f, err)
	}
}

func inRules(rules string) string {
	return "{\"collectives\": {\"bcast\": [{\"rules\": [\n" + rules + "]}]}}"
}

var malformed = map[string]string{
	"":                                "f:1: the file ends where the number of collectives should be",
	"rule-file-version-3\n0":          `f:1: unknown version "rule-file-version-3"`,
	"1\n22 0":                         "f:2: a collective's id must be a whole number from 0 to 21",
	"2\n7 0\n7 0":                     "f:3: collective 7 (bcast) is listed twice",
	"1\n7 2\n8 0\n4 0":                "f:4: communicator size 4 follows 8",
	"1\n7 1\n2 1\n8 1 0 0":            "f:4: a block's first rule must start at 0 bytes, not 8",
	"1\n7 1\n2 2\n0 1 0 0\n0 2 0 0":   "f:5: message size 0 follows 0",
	"1\n7 1\n2 1\n0 4 0 0":            "f:4: bcast has no algorithm 4; want one of 0 (the built-in choice), 1 one, 2 two, 3 three",
	"1\n10 1\n2 1\n0 1 0 0":           "f:4: gatherv has no algorithm 1",
	"1\n7 1\n2 1\n0 1 -2 0":           `f:4: a fan-out must be a whole number from 0 to 2147483647, not "-2"`,
	"1\n7 1\n2 1\n0 1 0 8k":           `f:4: a segment size must be a whole number that is not negative, not "8k"`,
	"1\n7 1\n2 1\n0 1 0":              "f:4: the file ends where a segment size should be",
	"1\n7 1\n2 1\n0 1 0 0 8":          `f:4: "8" follows the last rule`,
	"1\n7 1\n2 999999999999\n0 1 0 0": "f:4: the file ends after 1 of the 999999999999 rules that line 3 declares",

	"{\n\"collectives\": {\n}":       "f:3: malformed JSON: ",
	"[]":                             "f:1: a rules file must be an object, not an array",
	"{}":                             `f:1: the object that starts here lacks the key "collectives"`,
	`{"rule_file_version": 4}`:       "f:1: rule_file_version must be 3, not 4",
	`{"module": "han"}`:              `f:1: module must be "tuned", not "han"`,
	`{"collectives": {"bcats": []}}`: `f:1: unknown collective "bcats"; want one of allgather, `,
	`{"collectives": {"bcast": [], "bcast": []}}`:             "f:1: collective bcast is listed twice",
	`{"collectives": {"bcast": {}}}`:                          "f:1: bcast must be an array, not an object",
	`{"collectives":{"scan":[{"comm_rank_distribution":1}]}}`: `f:1: comm_rank_distribution must be "any", `,
	inRules(`{}`):                                     `f:2: the object that starts here lacks the key "alg"`,
	inRules(`{"alg": 1, "alg": 2}`):                   "f:2: alg is given twice",
	inRules(`{"alg": 1.5}`):                           "f:2: alg must be a whole number that is not negative, not 1.5",
	inRules(`{"alg": 1, "seg_size": "8"}`):            `f:2: seg_size must be a whole number that is not negative, not "8"`,
	inRules(`{"msg_size_min": 9, "msg_size_max": 8}`): "f:2: msg_size_max 8 is below msg_size_min 9",
}

func TestMalformedFilesNameLineAndCause(t *testing.T) {
	for text, want := range malformed {
		if _, err := parse("f", text, names); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestUnreadableFilesAreRefused(t *testing.T) {
	for path, want := range map[string]string{
		filepath.Join(t.TempDir(), "absent"): "no such file",
		t.TempDir():                          "want a regular file",
		"/dev/zero":                          "want a regular file",
		write(t, strings.Repeat(" ", maxBytes+1)): "limit of 4 MiB",
		write(t, strings.Repeat("[", maxBytes)):   "limit of 100000 objects and arrays",
	} {
		if _, err := Read(path, names); err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}
