package main

import (
	"context"
	"encoding/csv"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// caseTimeout, for each case of a job, ends a job that hangs.
const caseTimeout = 30 * time.Second

// measureAll saves after each set, so that a failure loses only that set.
func measureAll(ctx context.Context, o options) (*results, error) {
	host, err := thisMachine()
	if err != nil {
		return nil, err
	}
	tools, err := newToolbox()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(tools.bin)
	l := &launcher{tools, host, o.unbound, o.isolate}
	all := &results{FormatVersion: formatVersion, Machine: host, Go: runtime.Version()}
	if all.Versions, err = l.build(ctx, o.sets); err != nil {
		return nil, err
	}
	for _, s := range o.sets {
		measured, found := all.borrow(s)
		if !found {
			if measured, err = l.measure(ctx, s); err != nil {
				return nil, fmt.Errorf("set %s: %w", s.Name, err)
			}
		}
		all.Sets = append(all.Sets, measured)
		if err := all.save(o.save); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (l *launcher) build(ctx context.Context, chosen []set) (versions map[program]string, err error) {
	versions = make(map[program]string)
	if versions[mica], err = l.buildMica(ctx); err != nil {
		return nil, err
	}
	for p := range peers {
		if slices.ContainsFunc(chosen, func(s set) bool { return slices.Contains(l.programs(s), p) }) {
			if versions[p], err = l.buildTwin(ctx, p); err != nil {
				return nil, err
			}
		}
	}
	return versions, nil
}

func (l *launcher) measure(ctx context.Context, s set) (setResult, error) {
	s.Programs = l.programs(s)
	r := setResult{set: s}
	for _, p := range s.Programs {
		if l.binds(s, p) {
			r.Bound = append(r.Bound, p)
		}
	}
	for _, c := range s.cases {
		r.Rows = append(r.Rows, row{benchCase: c, Values: make(map[program][]float64)})
	}
	for round := range s.Rounds {
		fmt.Fprintf(os.Stderr, "%s: round %d of %d\n", s.Name, round+1, s.Rounds)
		for turn := range s.Programs {
			// Each round starts with another program.
			if err := l.takeTurn(ctx, &r, s.Programs[(round+turn)%len(s.Programs)]); err != nil {
				return r, err
			}
		}
	}
	return r, nil
}

// takeTurn runs all of a set's cases in one job of one program.
func (l *launcher) takeTurn(ctx context.Context, r *setResult, p program) error {
	argv := l.command(r.set, p)
	var rows []*row
	for i, c := range r.cases {
		if p.measures(c) {
			argv, rows = append(argv, c.String()), append(rows, &r.Rows[i])
		}
	}
	if len(rows) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(len(rows)+1)*caseTimeout)
	defer cancel()
	text, err := output(ctx, argv...)
	if err != nil {
		return err
	}
	if err := record(rows, p, r.Ranks, text); err != nil {
		return fmt.Errorf("output of %s: %w\n%s", p, err, text)
	}
	return nil
}

// record adds a job's CSV, which must answer exactly what was asked, to rows.
func record(rows []*row, p program, ranks int, text string) error {
	const benchmark, bytes, size, value, unit = 0, 1, 2, 4, 5
	lines, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		return err
	}
	if len(lines) != len(rows)+1 || len(lines[0]) <= unit {
		return fmt.Errorf("expected mpibench's CSV heading and %d results", len(rows))
	}
	for i, line := range lines[1:] {
		r := rows[i]
		figure, err := strconv.ParseFloat(line[value], 64)
		if err != nil || line[benchmark]+":"+line[bytes] != r.String() || line[size] != strconv.Itoa(ranks) {
			return fmt.Errorf("line %d is no result of %v on %d ranks", i+2, r, ranks)
		}
		r.Unit, r.Values[p] = line[unit], append(r.Values[p], figure)
	}
	return nil
}
