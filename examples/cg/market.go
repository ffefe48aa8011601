package main

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// entry is one value of a matrix. Rows and columns count from 0, and entries in one place add up.
type entry struct {
	Row, Column int
	Value       float64
}

type system struct {
	entries []entry
	b       []float64
}

// readSystem reads A from the first path, and b from the second if there is one.
func readSystem(paths []string) (s system, err error) {
	a, err := readMarket(paths[0])
	if err != nil {
		return s, err
	}
	if a.rows != a.columns || len(a.entries) < a.rows {
		return s, fmt.Errorf("%s is %d by %d with %d entries, but must be square with a full diagonal", paths[0], a.rows, a.columns, len(a.entries))
	}
	terms := a // the sums of its rows are A times ones
	if len(paths) > 1 {
		if terms, err = readMarket(paths[1]); err != nil {
			return s, err
		}
		if terms.rows != a.rows || terms.columns != 1 {
			return s, fmt.Errorf("%s is %d by %d, but must be %d by 1", paths[1], terms.rows, terms.columns, a.rows)
		}
	}
	s = system{a.entries, make([]float64, a.rows)}
	for _, e := range terms.entries {
		s.b[e.Row] += e.Value
	}
	return s, nil
}

// market is a Matrix Market file, as far as it has been read.
type market struct {
	sparse, symmetric bool
	rows, columns     int
	due               int   // how many lines of values are yet to come
	next              entry // the place of a dense matrix's next value
	entries           []entry
}

func readMarket(path string) (*market, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	m, lines := new(market), bufio.NewScanner(file)
	for number := 1; lines.Scan(); number++ {
		switch fields := strings.Fields(lines.Text()); {
		case number == 1:
			err = m.readBanner(fields)
		case len(fields) == 0 || fields[0][0] == '%':
		case m.rows == 0:
			err = m.readSizes(fields)
		default:
			err = m.readValue(fields)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, number, err)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if m.rows == 0 || m.due > 0 {
		return nil, fmt.Errorf("%s ends too soon", path)
	}
	return m, nil
}

var banner = regexp.MustCompile(`^%%matrixmarket matrix (coordinate|array) (?:real|integer) (general|symmetric)$`)

func (m *market) readBanner(fields []string) error {
	match := banner.FindStringSubmatch(strings.ToLower(strings.Join(fields, " ")))
	if match == nil {
		return errors.New("this is not the banner of a Matrix Market matrix that is real or integer, and general or symmetric")
	}
	m.sparse, m.symmetric = match[1] == "coordinate", match[2] == "symmetric"
	return nil
}

func (m *market) readSizes(fields []string) (err error) {
	if m.sparse && len(fields) != 3 || !m.sparse && len(fields) != 2 {
		return errors.New("expected the numbers of rows, of columns and, in coordinate form, of entries")
	}
	if m.rows, err = between(fields[0], 1, math.MaxInt32); err != nil {
		return err
	}
	switch m.columns, err = between(fields[1], 1, math.MaxInt32); {
	case err != nil:
	case m.symmetric && m.rows != m.columns:
		err = errors.New("a symmetric matrix must be square")
	case m.sparse:
		m.due, err = between(fields[2], 0, math.MaxInt)
	case m.symmetric:
		m.due = m.rows * (m.rows + 1) / 2
	default:
		m.due = m.rows * m.columns
	}
	return err
}

func (m *market) readValue(fields []string) (err error) {
	e := m.next
	switch m.due--; {
	case m.due < 0:
		return errors.New("there are more values than the sizes say")
	case m.sparse && len(fields) != 3 || !m.sparse && len(fields) != 1:
		return errors.New("expected one value, in coordinate form after its row and column")
	case m.sparse:
		if e.Row, err = between(fields[0], 1, m.rows); err == nil {
			e.Column, err = between(fields[1], 1, m.columns)
		}
		if e.Row, e.Column = e.Row-1, e.Column-1; err != nil {
			return err
		}
	case e.Row+1 < m.rows:
		m.next.Row++
	case m.symmetric: // only the lower triangle is listed
		m.next = entry{Row: e.Column + 1, Column: e.Column + 1}
	default:
		m.next = entry{Column: e.Column + 1}
	}
	text := fields[len(fields)-1]
	if e.Value, err = strconv.ParseFloat(text, 64); err != nil || math.IsNaN(e.Value) || math.IsInf(e.Value, 0) {
		return fmt.Errorf("%q is not a finite number", text)
	}
	if m.entries = append(m.entries, e); m.symmetric && e.Row != e.Column {
		m.entries = append(m.entries, entry{e.Column, e.Row, e.Value})
	}
	return nil
}

func between(text string, least, most int) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("%q is not a whole number from %d to %d", text, least, most)
	}
	return n, nil
}

func writeVector(path string, x []float64) error {
	text := fmt.Appendf(nil, "%%%%MatrixMarket matrix array real general\n%d 1\n", len(x))
	for _, value := range x {
		text = fmt.Appendln(text, value)
	}
	return os.WriteFile(path, text, 0o666)
}
