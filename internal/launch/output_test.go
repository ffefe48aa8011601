package launch

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestInterleavedSourcesKeepTheirLines(t *testing.T) {
	var file strings.Builder
	to := &outlet{w: &file, cursor: &cursor{}}
	a, b := &lineWriter{to: to, tag: func() string { return "a: " }}, &lineWriter{to: to, tag: func() string { return "b: " }}
	long := strings.Repeat("x", 3*maxHeldBytes)
	for _, step := range []struct {
		w    *lineWriter
		text string
	}{{a, "one"}, {b, "1\n\n2"}, {a, long}, {b, "2\n"}, {a, "!\ntwo\nlast"}, {b, long}} {
		if _, err := io.WriteString(step.w, step.text); err != nil {
			t.Fatal(err)
		}
		if len(step.w.held) > maxHeldBytes {
			t.Errorf("%d bytes are held in memory", len(step.w.held))
		}
	}
	if err := errors.Join(a.flush(), b.flush()); err != nil {
		t.Fatal(err)
	}
	const want = "b: 1\nb: \nb: 22\na: oneLONG!\na: two\na: last\nb: LONG"
	if got := strings.ReplaceAll(file.String(), long, "LONG"); got != want {
		t.Errorf("got %.200q, want %q", got, want)
	}
}

func TestOneSourcePassesThroughUnchanged(t *testing.T) {
	const want = "\x00\xff\r\n\nno newline"
	var file strings.Builder
	err := forwardLines(&outlet{w: &file, cursor: &cursor{}}, iotest.OneByteReader(strings.NewReader(want)), nil)
	if err != nil || file.String() != want {
		t.Errorf("got %q, %v", file.String(), err)
	}
}

func TestATerminalSeesAPrompt(t *testing.T) {
	screen, terminal := io.Pipe()
	w := &lineWriter{to: &outlet{w: terminal, terminal: true, cursor: &cursor{}}}
	if _, err := io.WriteString(w, "n? "); err != nil {
		t.Fatal(err)
	}
	got := make([]byte, 3)
	if _, err := io.ReadFull(screen, got); err != nil || string(got) != "n? " {
		t.Errorf("got %q, %v", got, err)
	}
}
