package paramfile

import (
	"errors"
	"fmt"
	"strings"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func parse(path, text string) ([]Entry, error) {
	var (
		all []Entry
		s   scanner
	)
	for line := range strings.SplitSeq(lineEnds.Replace(text), "\n") {
		s.line++
		entries, err := parseLine(&s, line)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w, in %.80q", path, s.line, err, line)
		}
		for _, e := range entries {
			e.Path, e.Line = path, s.line
			all = append(all, e)
		}
	}
	if s.commentLine != 0 {
		return nil, fmt.Errorf("%s:%d: the comment that begins here has no closing */", path, s.commentLine)
	}
	return all, nil
}

func parseLine(s *scanner, line string) ([]Entry, error) {
	if strings.Contains(line, "\x00") {
		return nil, errors.New("a NUL byte; save the file as UTF-8 text")
	}
	words, err := s.words(line)
	if err != nil || len(words) == 0 {
		return nil, err
	}
	if strings.HasPrefix(words[0].text, "-") {
		return parseOptions(words)
	}
	return parseAssignment(words)
}

func parseAssignment(words []word) ([]Entry, error) {
	name, first, assigned := strings.Cut(words[0].text, "=")
	words = words[1:]
	if !assigned && len(words) > 0 {
		first, assigned = strings.CutPrefix(words[0].text, "=")
		words = words[1:]
	}
	if !assigned || !isName(name) {
		return nil, errors.New("want name = value, --mca name value or -x VAR[=value]")
	}
	var value strings.Builder
	value.WriteString(first)
	for _, w := range words {
		if value.Len() > 0 {
			value.WriteString(w.gap)
		}
		value.WriteString(w.text)
	}
	return []Entry{{Kind: Parameter, Name: name, Value: value.String()}}, nil
}

func parseOptions(words []word) ([]Entry, error) {
	var entries []Entry
	for len(words) > 0 {
		option := words[0].text
		if !isOption(option) {
			return nil, fmt.Errorf("found %.40q but want --mca name value or -x VAR[=value] (quote a value that holds spaces)", option)
		}
		if len(words) < 2 {
			return nil, fmt.Errorf("%s lacks a name", option)
		}
		name, value, hasValue := strings.Cut(words[1].text, "=")
		if !isName(name) {
			return nil, fmt.Errorf("%s wants a name, not %.40q", option, name)
		}
		words = words[2:]
		if !hasValue && len(words) > 0 && words[0].text == "=" {
			words = words[1:]
		} else if option == "-x" && !hasValue {
			entries = append(entries, Entry{Kind: Forward, Name: name})
			continue
		}
		if !hasValue {
			if len(words) == 0 || isOption(words[0].text) {
				return nil, fmt.Errorf("%s %.80s lacks a value", option, name)
			}
			value, words = words[0].text, words[1:]
		}
		e := Entry{Kind: Parameter, Name: name, Value: value}
		if option == "-x" {
			e.Kind = Export
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func isOption(text string) bool { return text == "--mca" || text == "-mca" || text == "-x" }

// isName is generous: a misspelt name is the caller's to report, with advice.
func isName(text string) bool {
	const nameBytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:"
	return text != "" && text[0] != '-' && strings.Trim(text, nameBytes) == ""
}
