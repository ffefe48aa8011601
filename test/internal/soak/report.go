package soak

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// Report is a line of a crossed job's output: the type's name, and its value in JSON.
type Report interface{ Usage | Summary }

func report[T Report](out io.Writer, value T) error {
	text, _ := json.Marshal(value) // it has only numbers
	_, err := fmt.Fprintf(out, "%T %s\n", value, text)
	return err
}

// Parse returns the whole reports of one type in a process's output.
func Parse[T Report](output string) (reports []T) {
	for line := range strings.Lines(output) {
		var value T
		if text, ok := strings.CutPrefix(line, fmt.Sprintf("%T ", value)); ok && json.Unmarshal([]byte(text), &value) == nil {
			reports = append(reports, value)
		}
	}
	return reports
}
