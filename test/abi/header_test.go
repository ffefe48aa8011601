//go:build abi

package abi

import (
	"debug/elf"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// standardFunctions shows that the search for names has found them all.
const standardFunctions = 662

var (
	// A name may follow struct, and then is only a tag.
	mpiName = regexp.MustCompile(`(struct +)?\b(P?MPIX?_\w+)`)
	// These are no names of the interface: MPI_Status's fields, and the macros that MPICH's header uses for itself.
	otherName      = regexp.MustCompile(`^MPI_(SOURCE|TAG|ERROR|internal|H_ABI|ABI_(Aint|Offset|Count))$`)
	mpichExtension = regexp.MustCompile(`^P?MPIX_(\w+_x|Destructor_function)$`)
	ulfmName       = regexp.MustCompile(`^P?MPIX_(Comm_\w+|ERR_\w+|FT)$`)
	declaration    = regexp.MustCompile(`(?m)^\w+ (P?MPIX?_\w+)\(`)
)

const describerStart = `#include <cstddef>
#include <cstdio>
#include <cxxabi.h>
#include <typeinfo>
static void show(const char *name, const std::type_info &type, long long value) {
	printf("%s %s = %lld\n", name, abi::__cxa_demangle(type.name(), 0, 0, 0), value);
}
#define TYPE(x) show(#x, typeid(x), 0);
#define CONSTANT(x) show(#x, typeid(+x), (long long)x);
#define FIELD(x) show("MPI_Status." #x, typeid(MPI_Status().x), offsetof(MPI_Status, x));
int main() {
	FIELD(MPI_SOURCE) FIELD(MPI_TAG) FIELD(MPI_ERROR) FIELD(MPI_internal)
	CONSTANT(sizeof(MPI_Status)) CONSTANT(alignof(MPI_Status))
`

// describe returns what a C++ compiler makes of each name in a header, as "type = value".
func describe(t *testing.T, header string) map[string]string {
	t.Helper()
	lines := map[string]bool{}
	for _, m := range mpiName.FindAllStringSubmatch(command{"cc", "-E", "-dD", "-P", header}.run(t), -1) {
		switch name := m[2]; {
		case m[1] != "" || otherName.MatchString(name):
		case name == strings.ToUpper(name):
			lines["CONSTANT("+name+")\n"] = true
		default:
			lines["TYPE("+name+")\n"] = true
		}
	}
	source := filepath.Join(t.TempDir(), "describe.cpp")
	if err := os.WriteFile(source, []byte(describerStart+strings.Join(slices.Sorted(maps.Keys(lines)), "")+"}\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	facts := map[string]string{}
	for line := range strings.Lines(command{compile(t, command{"c++", "-include", header}, source)}.run(t)) {
		name, fact, _ := strings.Cut(strings.TrimSpace(line), " ")
		facts[name] = fact
	}
	return facts
}

func TestHeaderAgreesWithMPICHs(t *testing.T) {
	t.Parallel()
	ours, theirs := describe(t, installed("include/mpi.h")), describe(t, filepath.Join(mpich, "include", "mpi_abi.h"))
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		if ours[name] != theirs[name] && !mpichExtension.MatchString(name) {
			t.Errorf("%s is %q, but in MPICH's header %q", name, ours[name], theirs[name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(ours)) {
		if theirs[name] == "" && !ulfmName.MatchString(name) {
			t.Errorf("%s is not in MPICH's header", name)
		}
	}
	if n := len(slices.DeleteFunc(slices.Collect(maps.Keys(ours)), func(name string) bool { return !strings.HasPrefix(name, "PMPI_") })); n != standardFunctions {
		t.Errorf("compared %d functions, want %d", n, standardFunctions)
	}
	t.Logf("compared %d names", len(ours))
	t.Run("the handles that Go spells out", func(t *testing.T) { checkGoHandles(t, theirs) })
}

// A goHandle is a constant such as commWorld, or an entry of goOps.
var goHandle = regexp.MustCompile(`(?P<name>\w+) +handle = (?P<value>0x\w+)|(?P<value>0x\w+): +mpi\.(?P<name>\w+)`)

func checkGoHandles(t *testing.T, facts map[string]string) {
	values := map[string]string{}
	for name, fact := range facts {
		if _, value, isHandle := strings.Cut(fact, "* = "); isHandle {
			values[strings.ReplaceAll(name, "_", "")] = value
		}
	}
	paths, _ := filepath.Glob("../../cabi/*.go") // the pattern is right
	found := 0
	for _, path := range paths {
		source := read(t, path)
		for _, match := range goHandle.FindAllStringSubmatchIndex(source, -1) {
			name := string(goHandle.ExpandString(nil, "$name", source, match))
			var value int
			_, err := fmt.Sscan(string(goHandle.ExpandString(nil, "$value", source, match)), &value)
			if want := values["MPI"+strings.ToUpper(name)]; err != nil || fmt.Sprint(value) != want {
				t.Errorf("%s: %s is %d (%v), but in MPICH's header %q", path, name, value, err, want)
			}
			found++
		}
	}
	if least := 7 + 14; found < least { // table.go's handles, and the operators
		t.Errorf("found %d handles, want at least %d", found, least)
	}
}

func openELF(t *testing.T, path string) *elf.File {
	t.Helper()
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file
}

func TestLibraryExportsTheHeaderAndNoMore(t *testing.T) {
	library := openELF(t, installed("lib/libmpi_abi.so"))
	if soname, err := library.DynString(elf.DT_SONAME); !slices.Equal(soname, []string{"libmpi_abi.so.1"}) {
		t.Errorf("the soname is %q: %v", soname, err)
	}
	missing := map[string]bool{"sigaction": true, "signal": true, "__sysv_signal": true}
	for _, m := range declaration.FindAllStringSubmatch(read(t, installed("include/mpi.h")), -1) {
		name := strings.TrimPrefix(m[1], "P")
		missing[name], missing["P"+name] = true, true
	}
	symbols, err := library.DynamicSymbols()
	if err != nil {
		t.Fatal(err)
	}
	for _, symbol := range symbols {
		if symbol.Section != elf.SHN_UNDEF && elf.ST_BIND(symbol.Info) != elf.STB_LOCAL && !missing[symbol.Name] {
			t.Errorf("it exports %s", symbol.Name)
		}
		if symbol.Section != elf.SHN_UNDEF {
			delete(missing, symbol.Name)
		}
	}
	if len(missing) > 0 {
		t.Errorf("it lacks %v", slices.Sorted(maps.Keys(missing)))
	}
}

func TestUnsupportedFunctionsSaySo(t *testing.T) {
	t.Parallel()
	var names []string
	for line := range strings.Lines(read(t, "../../docs/c-functions.md")) {
		if strings.HasPrefix(line, "**Not supported**") {
			names = append(names, mpiName.FindAllString(line, -1)...)
		}
	}
	if !slices.Contains(names, "MPI_Comm_spawn") {
		t.Fatalf("the manual's list is %q", names)
	}
	onMica().with(compile(t, mpichCC(), "testdata/unsupported.c", "-ldl")).with(names...).run(t)
}
