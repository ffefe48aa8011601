package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/mica-mpi/mica/params"
)

var (
	// hostComment is a comment of a host file or a rank file.
	hostComment = regexp.MustCompile(`#.*|//.*|(?s:/\*.*?\*/)`)
	// appComment leaves alone what may be a program's argument, such as run#2 or //server.
	appComment = regexp.MustCompile(`(?m:^[ \t]*//.*|(^|[ \t])#.*)`)
)

// line is a line of a file that is more than a comment.
type line struct{ text, source string }

func readLines(path string, comment *regexp.Regexp) (lines []line, err error) {
	const maxBytes = 1 << 20
	text, err := params.ReadText(path, maxBytes)
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	text = comment.ReplaceAllStringFunc(text, func(found string) string {
		return " " + strings.Repeat("\n", strings.Count(found, "\n"))
	})
	for i, text := range strings.Split(text, "\n") {
		if strings.Contains(text, "\x00") {
			return nil, fmt.Errorf("%s:%d: a NUL byte; save the file as UTF-8 text", path, i+1)
		}
		if text = strings.TrimSpace(text); text != "" {
			lines = append(lines, line{text, fmt.Sprintf("%s:%d", path, i+1)})
		}
	}
	return lines, err
}
