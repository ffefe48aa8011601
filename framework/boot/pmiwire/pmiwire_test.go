package pmiwire

import (
	"errors"
	"io"
	"maps"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"
)

var field = regexp.MustCompile(`(?s)(?:^|[ \t\r\n])([^ \t\r\n=]*)=([^ \t\r\n]*)`)

func FuzzReader(f *testing.F) {
	f.Add("cmd=get_result rc=0 value=a=b msg=not found\n\n=\ncmd=\ncmd=a cmd=b\r\ncmd=unfinished")
	f.Add("cmd=put value=a\u00a0b\u0085c\vd\xff\n")
	f.Add("cmd=" + strings.Repeat("x", maxLineBytes-5) + "\ncmd=" + strings.Repeat("x", maxLineBytes-4) + "\ncmd=next\n")
	f.Fuzz(func(t *testing.T, stream string) {
		r := NewReader(iotest.HalfReader(strings.NewReader(stream)))
		for line := range strings.Lines(stream[:strings.LastIndex(stream, "\n")+1]) {
			want := Message{}
			for _, match := range field.FindAllStringSubmatch(line, -1) {
				want[match[1]] = match[2]
			}
			got, lineBytes, err := r.Next()
			if len(line) > maxLineBytes || want["cmd"] == "" {
				if !errors.Is(err, ErrMalformed) {
					t.Fatalf("%q gives %q, %v", line, got, err)
				}
			} else if err != nil || lineBytes != len(line) || !maps.Equal(got, want) {
				t.Fatalf("%q gives %q, %d, %v; want %q", line, got, lineBytes, err, want)
			}
		}
		if m, _, err := r.Next(); !errors.Is(err, io.EOF) {
			t.Errorf("the end gives %q, %v", m, err)
		}
	})
}
