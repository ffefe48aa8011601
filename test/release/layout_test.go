package release

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/mica-mpi/mica/"

var repository = os.DirFS("../..")

// source is a Go file of the main module, for any platform or build tag.
type source struct {
	path string
	*ast.File
}

func sources(t *testing.T) (all []source) {
	t.Helper()
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() {
			if _, err := fs.Stat(repository, name+"/go.mod"); err == nil || entry.Name() == ".git" {
				return fs.SkipDir
			}
		}
		if path.Ext(name) != ".go" {
			return nil
		}
		text, err := fs.ReadFile(repository, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
		all = append(all, source{name, file})
		return err
	})
	if err != nil || len(all) == 0 {
		t.Fatalf("found %d Go files: %v", len(all), err)
	}
	return all
}

func within(dir string, trees ...string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return strings.HasPrefix(dir+"/", tree+"/") })
}

// layers lists the public trees from the bottom up. Among them, a package in internal/
// lies as high as the highest package that it imports.
var layers = [][]string{
	{"errs"},
	{"params", "datatype", "reduce"},
	{"framework"},
	{"components"},
	{"mpi"},
	{"cabi"},
	{"cmd", "examples", "test"},
}

// internalLayers lists the folders of internal/ from the bottom up. A folder imports
// only those of lower layers. A subfolder belongs to its parent, unless it is listed.
var internalLayers = [][]string{
	{"opaque", "typesig", "object", "extent"}, // values: hidden contents, type signatures, encoded objects, address ranges
	{"envvar", "guard", "memcopy"},            // the launcher's variables; panics as errors; large copies
	{"typemap"},                               // where a datatype's packed bytes lie
	{"mca", "progress"},                       // the choice of components, for any framework; the engine
	{"consensus"},                             // an agreement that outlives its members
	{"job", "request"},                        // ranks, nodes and published values; what all requests share
	{"peer"},                                  // connections, backlog, frames by type, deaths
	{"match"},                                 // matching and protocols
	{"ulfm"},                                  // outliving dead ranks
	{"comm"},                                  // a communicator and its calls, beneath framework/coll
	{"rma"},                                   // a window's memory, beneath framework/osc
	{"diagnose"},                              // checks, hang reports, counts and metrics
	{"comm/dispatch"},                         // a communicator's table of collectives, above framework/coll
	{"window"},                                // one-sided calls, above framework/osc
	{"session", "launch"},                     // one rank's life; mpirun's side of a job
	{"library"},                               // what the libraries above mpi need of it beyond its API
	{"testjob"},                               // real processes for tests
}

// internalFolder returns the folder of internalLayers that holds dir, and its layer, or -1.
func internalFolder(dir string) (folder string, layer int) {
	for ; within(dir, "internal"); dir = path.Dir(dir) {
		for i, folders := range internalLayers {
			if slices.Contains(folders, strings.TrimPrefix(dir, "internal/")) {
				return dir, i
			}
		}
	}
	return "", -1
}

// testHelpers serve tests alone, and stand where an application does.
var testHelpers = []string{"framework/boot/boottest", "framework/btl/btltest", "framework/coll/colltest", "framework/osc/osctest", "internal/testjob"}

type graph struct {
	imports map[string][]string // of each package from the module, its tests aside
	layers  map[string]int      // of the internal packages worked out so far
}

func newGraph() graph { return graph{map[string][]string{}, map[string]int{}} }

func (g graph) layer(dir string) int {
	if within(dir, testHelpers...) {
		return len(layers) - 1
	}
	if !within(dir, "internal") {
		return slices.IndexFunc(layers, func(trees []string) bool { return within(dir, trees...) })
	}
	highest, known := g.layers[dir]
	if !known {
		for _, imported := range g.imports[dir] {
			highest = max(highest, g.layer(imported))
		}
		g.layers[dir] = highest
	}
	return highest
}

// component returns components/FRAMEWORK/NAME for a directory in there, or "".
func component(dir string) string {
	if parts := strings.Split(dir, "/"); parts[0] == "components" && len(parts) >= 3 {
		return path.Join(parts[:3]...)
	}
	return ""
}

// objection returns the rule that forbids a file to import a package, or "".
func (g graph) objection(file, packageName, imported string) string {
	dir, isTest := path.Dir(file), strings.HasSuffix(file, "_test.go")
	folder, layer := internalFolder(dir)
	importedFolder, importedLayer := internalFolder(imported)
	switch {
	case component(imported) != "" && component(imported) != component(dir) && file != "mpi/components.go":
		return "only mpi/components.go names a component"
	case strings.HasSuffix(packageName, "_test"), isTest && within(dir, "internal"):
		return ""
	case g.layer(dir) < 0:
		return "its directory belongs to no layer"
	case layer >= 0 && importedLayer >= layer && importedFolder != folder:
		return "a folder of internal/ imports only those of lower layers"
	case !isTest && component(dir) != "" && within(imported, "internal"):
		return "a component uses only what a third party can"
	case !isTest && within(imported, testHelpers...) && !within(dir, "test"):
		return "that package is for tests"
	case isTest && within(imported, testHelpers...):
		return ""
	case within(dir, "internal") && !within(dir, testHelpers...) && g.layer(imported) >= g.layer("components"):
		return "internal packages lie beneath the components and mpi"
	case g.layer(imported) > g.layer(dir):
		return "imports point down: mpi, components, framework, then params, datatype and reduce"
	}
	return ""
}

func (s source) imports() (paths []string) {
	for _, spec := range s.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value) // The parser has checked it.
		paths = append(paths, imported)
	}
	return paths
}

func TestImportsPointOneWay(t *testing.T) {
	files, g := sources(t), newGraph()
	for _, file := range files {
		for _, imported := range file.imports() {
			if dir, ours := strings.CutPrefix(imported, module); ours && !strings.HasSuffix(file.path, "_test.go") {
				g.imports[path.Dir(file.path)] = append(g.imports[path.Dir(file.path)], dir)
			}
		}
	}
	for _, file := range files {
		for _, imported := range file.imports() {
			if dir, ours := strings.CutPrefix(imported, module); ours {
				if rule := g.objection(file.path, file.Name.Name, dir); rule != "" {
					t.Errorf("%s imports %s, but %s", file.path, dir, rule)
				}
			}
		}
	}
}

func TestOnlyTheCLibraryNeedsCgo(t *testing.T) {
	for _, file := range sources(t) {
		for _, imported := range file.imports() {
			if (imported == "C" || within(imported, module+"cabi")) && !within(file.path, "cabi") {
				t.Errorf("%s imports %s, and so needs cgo", file.path, imported)
			}
		}
	}
}

func TestInternalLayersAreComplete(t *testing.T) {
	found := map[string]bool{}
	for _, file := range sources(t) {
		folder, layer := internalFolder(path.Dir(file.path))
		if found[folder] = true; layer < 0 && within(file.path, "internal") {
			t.Errorf("%s is in none of internalLayers", file.path)
		}
	}
	for _, folder := range slices.Concat(internalLayers...) {
		if !found["internal/"+folder] {
			t.Errorf("internalLayers has %s, which does not exist", folder)
		}
	}
}

func TestWrongImportsAreNoticed(t *testing.T) {
	g := newGraph()
	g.imports["internal/session"], g.imports["internal/diagnose/calls"] = []string{"internal/diagnose/calls"}, []string{"framework/coll"}
	for _, wrong := range [][2]string{
		{"components/coll/sm/a.go", "components/coll/tuned"},
		{"components/coll/sm/a.go", "internal/diagnose/hang"},
		{"components/coll/sm/a.go", "mpi"},
		{"components/coll/sm/a_test.go", "mpi"},
		{"mpi/comm.go", "components/btl/shm"},
		{"mpi/comm.go", "framework/coll/colltest"},
		{"cmd/mpirun/a.go", "components/btl/shm"},
		{"framework/coll/a.go", "mpi"},
		{"internal/match/a.go", "mpi"},
		{"internal/peer/a.go", "internal/match"},
		{"internal/progress/a.go", "internal/mca"},
		{"internal/comm/a.go", "internal/comm/dispatch"},
		{"internal/job/quota/a.go", "internal/peer"},
		{"params/a.go", "framework"},
		{"datatype/a.go", "internal/session"},
		{"util/a.go", "errs"},
	} {
		if g.objection(wrong[0], "p", wrong[1]) == "" {
			t.Errorf("%s may import %s", wrong[0], wrong[1])
		}
	}
}

func TestComponentsAreImportedOnlyToRegister(t *testing.T) {
	linked, present := map[string]bool{}, map[string]bool{}
	for _, file := range sources(t) {
		present[component(path.Dir(file.path))] = true
		if file.path != "mpi/components.go" {
			continue
		}
		for i, imported := range file.imports() {
			linked[strings.TrimPrefix(imported, module)] = file.Imports[i].Name.String() == "_"
		}
	}
	for dir := range present {
		if dir != "" && !linked[dir] {
			t.Errorf("mpi/components.go lacks a blank import of %s", dir)
		}
	}
}

func TestComponentsExportNothing(t *testing.T) {
	for _, file := range sources(t) {
		if dir := path.Dir(file.path); component(dir) == "" || strings.Contains(dir, "/internal/") || strings.HasSuffix(file.path, "_test.go") {
			continue
		}
		check := func(names ...*ast.Ident) {
			for _, name := range names {
				if name.IsExported() {
					t.Errorf("%s exports %s", file.path, name)
				}
			}
		}
		ast.Inspect(file.File, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.File, *ast.GenDecl:
				return true
			case *ast.FuncDecl:
				if node.Recv == nil {
					check(node.Name)
				}
			case *ast.TypeSpec:
				check(node.Name)
			case *ast.ValueSpec:
				check(node.Names...)
			}
			return false
		})
	}
}

func TestGoModSuitsAnImporter(t *testing.T) {
	text, err := fs.ReadFile(repository, "go.mod")
	if err != nil {
		t.Fatal(err)
	}
	for _, unwanted := range []string{"\nreplace", "\nexclude", "gonum.org/", "mmcloughlin/avo", "golang.org/x/exp", "golang.org/x/tools"} {
		if strings.Contains(string(text), unwanted) {
			t.Errorf("go.mod has %q, which belongs in a module of its own", strings.TrimSpace(unwanted))
		}
	}
}
