package manual

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeSpan    = regexp.MustCompile("`[^`]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)[^)]*\)|(?:src|href)="([^"]+)"`)
	heading     = regexp.MustCompile(`(?m)^#+ +(.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// anchors names the headings of a page as GitHub does.
func (p page) anchors() (names []string) {
	uses := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(p.prose, -1) {
		name := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		if uses[name]++; uses[name] > 1 {
			name = fmt.Sprint(name, "-", uses[name]-1)
		}
		names = append(names, name)
	}
	return names
}

func TestLinksResolve(t *testing.T) {
	for _, p := range readManual(t) {
		for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(p.prose, ""), -1) {
			target := match[1] + match[2]
			if strings.Contains(target, "://") {
				continue
			}
			relative, anchor, _ := strings.Cut(target, "#")
			file := p.path
			if relative != "" {
				file = path.Join(path.Dir(p.path), relative)
			}
			if _, err := fs.Stat(repository, file); err != nil {
				t.Errorf("%s links to %s: %v", p.path, target, err)
			} else if anchor != "" {
				if anchors := readPage(t, file).anchors(); !slices.Contains(anchors, anchor) {
					t.Errorf("%s links to %s, but that page has only %v", p.path, target, anchors)
				}
			}
		}
	}
}

// unaligned drops indentation, and the padding with which gofmt aligns columns.
func unaligned(text string) string {
	var lines strings.Builder
	for line := range strings.Lines(text) {
		lines.WriteString("\n" + strings.Join(strings.Fields(line), " "))
	}
	return lines.String() + "\n"
}

func TestGoFragmentsAreQuotedFromTheCode(t *testing.T) {
	var code strings.Builder
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ".go" {
			return err
		}
		text, err := fs.ReadFile(repository, name)
		code.WriteString(unaligned(string(text)))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, b := range allBlocks(t) {
		if b.language == "go" && b.packageName() == "" && !strings.Contains(code.String(), unaligned(b.text)) {
			t.Errorf("%s: no Go file has these lines; quote one, or give a whole file:\n%s", b.place, b.text)
		}
	}
}

func TestNoBlockEscapesByAnotherName(t *testing.T) {
	for _, b := range allBlocks(t) {
		if slices.Contains([]string{"bash", "shell", "zsh", "golang"}, b.language) {
			t.Errorf("%s: mark the block sh, console or go, not %s", b.place, b.language)
		}
	}
}
