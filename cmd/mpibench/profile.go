package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strings"
)

// startProfile profiles this process into path, with the rank before its extension.
func startProfile(path string, rank int) (stop func() error, err error) {
	extension := filepath.Ext(path)
	file, err := os.Create(fmt.Sprintf("%s.%d%s", strings.TrimSuffix(path, extension), rank, extension))
	if err != nil {
		return nil, fmt.Errorf("--cpuprofile: %w", err)
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() error {
		pprof.StopCPUProfile()
		return file.Close()
	}, nil
}
