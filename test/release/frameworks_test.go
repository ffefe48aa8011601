package release

import (
	"go/ast"
	"go/token"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// generic is the code that serves every framework, and knows each only by its descriptor.
var generic = []string{
	"internal/mca", "framework/ompiinfo", "cmd/ompi_info",
	"internal/session/catalog.go", "internal/session/descriptor.go", "internal/session/lifecycle.go", "internal/session/logging.go",
}

// namesFramework reports whether node is a framework's name, the import of its
// contract, or the session's constant for it.
func namesFramework(node ast.Node, name string) bool {
	switch node := node.(type) {
	case *ast.BasicLit:
		text, _ := strconv.Unquote(node.Value) // a number gives ""
		return node.Kind == token.STRING && (text == name || strings.HasPrefix(text, name+"_") || within(text, module+"framework/"+name))
	case *ast.Ident:
		return node.Name == name+"Framework"
	}
	return false
}

func TestGenericCodeNamesNoFramework(t *testing.T) {
	frameworks, err := fs.ReadDir(repository, "components")
	if err != nil {
		t.Fatal(err)
	}
	named := map[string][]string{} // by file
	for _, file := range sources(t) {
		for node := range ast.Preorder(file.File) {
			for _, f := range frameworks {
				if namesFramework(node, f.Name()) {
					named[file.path] = append(named[file.path], f.Name())
				}
			}
		}
	}
	for _, tree := range generic {
		if _, err := fs.Stat(repository, tree); err != nil {
			t.Error(err)
		}
	}
	for file, names := range named {
		if len(names) > 0 && within(file, generic...) && !strings.HasSuffix(file, "_test.go") {
			t.Errorf("%s names %v; give the descriptor a field instead", file, names)
		}
	}
	for _, f := range frameworks {
		if !slices.Contains(named["internal/session/frameworks.go"], f.Name()) {
			t.Errorf("internal/session/frameworks.go has no descriptor of %s", f.Name())
		}
	}
}
