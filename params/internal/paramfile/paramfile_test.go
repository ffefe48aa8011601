package paramfile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// summary writes each entry as line:name=value, with -x before a variable.
func summary(entries []Entry) string {
	formats := map[Kind]string{Parameter: "%d:%s=%s", Export: "%d:-x %s=%s", Forward: "%d:-x %s%s"}
	var parts []string
	for _, e := range entries {
		parts = append(parts, fmt.Sprintf(formats[e.Kind], e.Line, e.Name, e.Value))
	}
	return strings.Join(parts, "|")
}

var wellFormed = map[string]string{
	"":                                        "",
	"a=1\n\n  b = 2  \nc\t=\t3\nd =4\ne= 5":   "1:a=1|3:b=2|4:c=3|5:d=4|6:e=5",
	"a=1\r\nb=2\rc=3\r\n":                     "1:a=1|2:b=2|3:c=3",
	"a\u00a0=\u00a01\u00a0":                   "1:a=1",
	"a =\nb = ''\nc = # none\nd =#none":       "1:a=|2:b=|3:c=|4:d=",
	"a = x,  y = z":                           "1:a=x,  y = z",
	"# it's\n// a=1\n/* b=2\nc=3 */ d=4":      "4:d=4",
	"a=1 # x\nb=2 //x\nc= /* x */ 3\nd=4# x":  "1:a=1|2:b=2|3:c=3|4:d=4",
	"a=1 /* x\ny */\nb = // x":                "1:a=1|3:b=",
	"a=\" x # y\" # z\nb = 'it\"s'\nc = “^x”": `1:a= x # y|2:b=it"s|3:c=^x`,
	`a = "x","y"`:                             "1:a=x,y",
	"a=/o'neil/run#2//*\nb = //host/f":        "1:a=/o'neil/run#2//*|2:b=//host/f",
	"a = tcp://h:1,S,4096:S":                  "1:a=tcp://h:1,S,4096:S",
	"--mca a 1 -mca b -1 --mca c=^x # y":      "1:a=1|1:b=-1|1:c=^x",
	`--mca a "x y" --mca b '' --mca c = 3`:    "1:a=x y|1:b=|1:c=3",
	`-x A -x B=1 -x C="x y" -x D = 2 -x E=`:   "1:-x A|1:-x B=1|1:-x C=x y|1:-x D=2|1:-x E=",
}

func TestParse(t *testing.T) {
	for text, want := range wellFormed {
		if entries, err := parse("f", text); err != nil || summary(entries) != want {
			t.Errorf("parse(%q) = %q, %v; want %q", text, summary(entries), err, want)
		}
	}
}

var malformed = map[string]string{
	"a 1":                 "want name = value",
	"a":                   "want name = value",
	"= 1":                 "want name = value",
	"export a=1":          "want name = value",
	"[coll]":              "want name = value",
	`a = "1`:              "quote is not closed",
	"a = 1 /* x\nb = 2":   "no closing */",
	"a = \x001":           "NUL",
	"--mca":               "lacks a name",
	"--mca a":             "lacks a value",
	"--mca a --mca b 1":   "lacks a value",
	"--mca a x y":         `found "y"`,
	"-x -x A":             "wants a name",
	"--bind-to core -x A": `found "--bind-to"`,
}

func TestMalformedLinesAreNamed(t *testing.T) {
	for text, want := range malformed {
		_, err := parse("f", "ok = 1\r\n"+text)
		if err == nil || !strings.HasPrefix(err.Error(), "f:2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("parse(%q) fails with %v; want f:2 and %q", text, err, want)
		}
	}
}

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestByteOrderMarks(t *testing.T) {
	const text = "a = é\r\nb = 2\r\n"
	saved := []string{"\ufeff" + text}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		saved = append(saved, encoded)
	}
	for _, text := range saved {
		if entries, err := Read(write(t, text)); err != nil || summary(entries) != "1:a=é|2:b=2" {
			t.Errorf("%q reads as %q, %v", text, summary(entries), err)
		}
	}
}

func wantRefusal(t *testing.T, path, want string) {
	t.Helper()
	if _, err := Read(path); err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error(), want) {
		t.Errorf("Read(%s) fails with %v; want %q", path, err, want)
	}
}

func TestSizeLimit(t *testing.T) {
	full := strings.Repeat("#", maxBytes-4) + "\na=1"
	if entries, err := Read(write(t, full)); err != nil || summary(entries) != "2:a=1" {
		t.Errorf("a file at the limit reads as %q, %v", summary(entries), err)
	}
	wantRefusal(t, write(t, full+"0"), "limit of 1 MiB")
}

// FuzzParse checks that whatever parses can be written out and read back.
func FuzzParse(f *testing.F) {
	for _, cases := range []map[string]string{wellFormed, malformed} {
		for text := range cases {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		entries, err := parse("f", text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f:") || strings.Contains(err.Error(), "\n") {
				t.Fatalf("error %q is not one line with a place", err)
			}
			return
		}
		for _, e := range entries {
			if strings.Contains(e.Value, `"`) {
				continue
			}
			again, err := parse("f", e.Name+`="`+e.Value+`"`)
			if want := []Entry{{Parameter, e.Name, e.Value, "f", 1}}; err != nil || !slices.Equal(again, want) {
				t.Fatalf("%+v reads back as %+v, %v", e, again, err)
			}
		}
	})
}
