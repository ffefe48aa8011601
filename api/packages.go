package main

import (
	"bytes"
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

const (
	modulePath  = "github.com/mica-mpi/mica"
	packagesDir = "go"
)

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

// publicPackages loads the packages that others can import, as Linux has them.
func publicPackages() ([]*types.Package, error) {
	loaded, err := packages.Load(&packages.Config{
		Dir:  root,
		Env:  append(os.Environ(), "GOOS=linux", "GOARCH=amd64", "CGO_ENABLED=0"),
		Mode: packages.NeedName | packages.NeedTypes,
	}, "./...")
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(loaded) > 0 {
		return nil, errors.New("the module does not build")
	}
	var public []*types.Package
	for _, p := range loaded {
		top, _, _ := strings.Cut(strings.TrimPrefix(p.PkgPath, modulePath+"/"), "/")
		if p.Name != "main" && !isInternal(p.PkgPath) && top != "examples" && top != "test" {
			public = append(public, p.Types)
		}
	}
	return public, nil
}

// writePackages keeps package framework/coll in go/framework.coll.export.
func writePackages(public []*types.Package) error {
	if err := errors.Join(os.RemoveAll(packagesDir), os.Mkdir(packagesDir, 0o755)); err != nil {
		return err
	}
	for _, p := range public {
		var data bytes.Buffer
		// Without a file set the data holds no positions, and so no local paths.
		if err := gcexportdata.Write(&data, nil, p); err != nil {
			return err
		}
		name := strings.ReplaceAll(strings.TrimPrefix(p.Path(), modulePath+"/"), "/", ".") + ".export"
		if err := os.WriteFile(filepath.Join(packagesDir, name), data.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func readPackages() (baseline []*types.Package, err error) {
	files, err := os.ReadDir(packagesDir)
	if err != nil {
		return nil, err
	}
	positions, imports := token.NewFileSet(), map[string]*types.Package{}
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(packagesDir, file.Name()))
		if err != nil {
			return nil, err
		}
		path := modulePath + "/" + strings.ReplaceAll(strings.TrimSuffix(file.Name(), ".export"), ".", "/")
		p, err := gcexportdata.Read(bytes.NewReader(data), positions, imports, path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
		baseline = append(baseline, p)
	}
	return baseline, nil
}

// incompatibleChanges includes the removal of a whole package.
func incompatibleChanges(public []*types.Package) ([]string, error) {
	baseline, err := readPackages()
	if err != nil {
		return nil, err
	}
	report := apidiff.ModuleChanges(
		&apidiff.Module{Path: modulePath, Packages: baseline},
		&apidiff.Module{Path: modulePath, Packages: public})
	var changes []string
	for _, change := range report.Changes {
		if !change.Compatible {
			changes = append(changes, change.Message)
		}
	}
	return changes, nil
}
