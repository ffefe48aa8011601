package paramfile

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

// word is a run of text between spaces, without its quotes.
type word struct {
	gap  string // the space before it
	text string
}

// closingQuote includes the quotes that word processors substitute.
var closingQuote = map[rune]rune{'"': '"', '\'': '\'', '“': '”', '‘': '’'}

// scanner splits lines into words and drops comments.
type scanner struct {
	line        int
	commentLine int // where the open /* began, or 0
}

func (s *scanner) words(line string) ([]word, error) {
	var words []word
	for {
		if s.commentLine != 0 {
			var closed bool
			if _, line, closed = strings.Cut(line, "*/"); !closed {
				return words, nil
			}
			s.commentLine = 0
		}
		rest := strings.TrimLeftFunc(line, unicode.IsSpace)
		switch {
		case rest == "" || rest[0] == '#' || strings.HasPrefix(rest, "//") && !isDoubleSlashPath(words, rest):
			return words, nil
		case strings.HasPrefix(rest, "/*"):
			s.commentLine, line = s.line, rest[2:]
			continue
		}
		text, after, err := cutWord(rest)
		if err != nil {
			return nil, err
		}
		words = append(words, word{gap: line[:len(line)-len(rest)], text: text})
		line = after
	}
}

// isDoubleSlashPath tells "name = //server/file" from a comment.
func isDoubleSlashPath(before []word, rest string) bool {
	return len(before) > 0 && strings.HasSuffix(before[len(before)-1].text, "=") && !endsWord(rest[2:])
}

func endsWord(rest string) bool {
	r, _ := utf8.DecodeRuneInString(rest)
	return rest == "" || unicode.IsSpace(r)
}

// cutWord takes the first word of line. A quote counts only where a value or an
// item of a list can begin, and a # only where it cannot be part of a path, so
// that /home/o'neil/run#2 is taken as it stands.
func cutWord(line string) (text, rest string, err error) {
	var b strings.Builder
	for atEdge := true; !endsWord(line); {
		r, size := utf8.DecodeRuneInString(line)
		if r == '#' && (atEdge || endsWord(line[size:])) {
			break
		}
		if closing, ok := closingQuote[r]; ok && atEdge {
			quoted, after, closed := strings.Cut(line[size:], string(closing))
			if !closed {
				return "", "", errors.New("a quote is not closed on its line")
			}
			b.WriteString(quoted)
			line = after
			continue
		}
		b.WriteString(line[:size])
		line, atEdge = line[size:], r == '=' || r == ','
	}
	return b.String(), line, nil
}
