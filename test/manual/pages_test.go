package manual

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

var repository = os.DirFS("../..")

// page is a Markdown file, split into its fenced blocks and the rest.
type page struct {
	path   string
	prose  string
	blocks []block
}

type block struct {
	place    string // FILE:LINE
	language string
	text     string
}

var packageClause = regexp.MustCompile(`\A(?://.*\n|\n)*package (\w+)`)

// packageName returns "" for a block that is no whole Go file.
func (b block) packageName() string {
	if match := packageClause.FindStringSubmatch(b.text); match != nil && b.language == "go" {
		return match[1]
	}
	return ""
}

func readPage(t *testing.T, path string) page {
	t.Helper()
	text, err := fs.ReadFile(repository, path)
	if err != nil {
		t.Fatal(err)
	}
	p := page{path: path}
	var open *block
	var indent string
	for i, line := range strings.SplitAfter(string(text), "\n") {
		before, language, fenced := strings.Cut(line, "```")
		fenced = fenced && strings.TrimSpace(before) == ""
		switch {
		case fenced && open == nil:
			open, indent = &block{place: fmt.Sprintf("%s:%d", path, i+1), language: strings.TrimSpace(language)}, before
		case fenced:
			p.blocks, open = append(p.blocks, *open), nil
		case open != nil:
			open.text += strings.TrimPrefix(line, indent)
		default:
			p.prose += line
		}
	}
	if open != nil {
		t.Fatalf("%s: the block never ends", open.place)
	}
	return p
}

func readManual(t *testing.T) (pages []page) {
	t.Helper()
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		paths, _ := fs.Glob(repository, pattern) // The patterns are well formed.
		if len(paths) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		for _, path := range paths {
			pages = append(pages, readPage(t, path))
		}
	}
	return pages
}

func allBlocks(t *testing.T) (blocks []block) {
	t.Helper()
	for _, p := range readManual(t) {
		blocks = append(blocks, p.blocks...)
	}
	return blocks
}
