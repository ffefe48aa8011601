package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
)

const (
	// publishedFile holds the measurements behind every generated figure of the manual.
	publishedFile = "docs/results.json"
	pictureFile   = "docs/ratios.svg"
	beginMarker   = "<!-- bench:begin -->"
	endMarker     = "<!-- bench:end -->"
)

var errNotPublishable = errors.New("the manual shows no comparison with another build: leave out --docs")

// pages gives, for each page, what goes between its markers.
var pages = map[string]func(*results) string{
	"README.md":           (*results).headline,
	"docs/performance.md": func(all *results) string { return all.summary() + all.noGain() },
	"docs/results.md":     func(all *results) string { return strings.TrimPrefix(all.sections(), "\n") },
}

// publish puts a run's sets among those that a source tree stores, and rewrites its manual from them.
func (all *results) publish(root string) error {
	if _, found := all.Versions[baseline]; found {
		return errNotPublishable
	}
	path := filepath.Join(root, publishedFile)
	stored, err := loadResults(path)
	if errors.Is(err, os.ErrNotExist) {
		stored = &results{FormatVersion: formatVersion}
	} else if err != nil {
		return err
	}
	stored.merge(all)
	files, err := stored.render(root)
	if err != nil {
		return err
	}
	if err := stored.drawPlots(filepath.Dir(path)); err != nil {
		return err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return stored.save(path)
}

// render returns the text that each generated file of a source tree should have.
func (all *results) render(root string) (map[string]string, error) {
	files := map[string]string{pictureFile: all.picture()}
	for name, generate := range pages {
		text, err := rewritten(filepath.Join(root, name), beginMarker, endMarker, generate(all))
		if err != nil {
			return nil, err
		}
		files[name] = text
	}
	return files, nil
}

// rewritten returns a page with new text between two markers.
func rewritten(path, begin, end, text string) (string, error) {
	old, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	before, rest, _ := strings.Cut(string(old), begin)
	_, after, marked := strings.Cut(rest, end)
	if !marked {
		return "", fmt.Errorf("%s lacks the lines %s and %s, between which the tables go", path, begin, end)
	}
	return before + begin + "\n\n" + text + "\n" + end + after, nil
}

// merge replaces the sets that a run measured, and keeps the others with their own setup.
func (all *results) merge(run *results) {
	older := all.setup
	all.setup = run.setup
	if older.agreesWith(run.setup) {
		all.Versions = make(map[program]string)
		maps.Copy(all.Versions, older.Versions)
		maps.Copy(all.Versions, run.Versions)
	} else {
		for i, s := range all.Sets {
			all.Sets[i].Setup = cmp.Or(s.Setup, &older)
		}
	}
	for _, s := range run.Sets {
		all.put(s)
		for _, part := range sets {
			// A part that the run lacks would otherwise go on showing the old figures.
			if old, found := all.find(part.Name); found && old.Borrowed && part.partOf == s.Name {
				all.put(s.part(part))
			}
		}
	}
}

// agreesWith is true if the two differ at most in which programs they had.
func (s setup) agreesWith(other setup) bool {
	for p, version := range s.Versions {
		if v, found := other.Versions[p]; found && v != version {
			return false
		}
	}
	return s.hardware() == other.hardware() && s.Machine.Kernel == other.Machine.Kernel && s.Go == other.Go
}
