package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/mica-mpi/mica/internal/metrics/address"
)

// targetGroup is an entry of a Prometheus file_sd list. It has no labels: every
// series carries its rank already.
type targetGroup struct {
	Targets []string `json:"targets"`
}

// writeTargets lists where the ranks serve metrics, given each one's metrics_address.
func writeTargets(path string, addresses []string) error {
	var group targetGroup
	for rank, setting := range addresses {
		if strings.TrimSpace(setting) == "" {
			continue
		}
		target, err := scrapeTarget(setting, rank)
		if err != nil {
			return err
		}
		group.Targets = append(group.Targets, target)
	}
	if len(group.Targets) == 0 {
		return errors.New("no rank would serve metrics; add --mca metrics_address 9400")
	}
	list, err := json.MarshalIndent([]targetGroup{group}, "", "  ")
	if err != nil {
		return err
	}
	return replaceFile(path, append(list, '\n'))
}

func scrapeTarget(setting string, rank int) (string, error) {
	target, err := address.Parse(setting)
	if err == nil {
		target, err = target.Of(rank)
	}
	if err != nil {
		return "", fmt.Errorf("metrics_address %q: %w", setting, err)
	}
	if target.Host == "" || net.ParseIP(target.Host).IsUnspecified() { // good to listen on, but not to dial
		target.Host, err = os.Hostname()
	}
	return target.String(), err
}

// replaceFile writes by renaming, so that a reader never sees half a file.
func replaceFile(path string, content []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%q is not a regular file", path)
	}
	// The temporary name must not match a pattern such as *.json.
	temp, err := os.CreateTemp(filepath.Dir(path), ".mpirun-*.tmp")
	if err != nil {
		return fmt.Errorf("cannot write %q: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(content)
	if err := cmp.Or(err, temp.Chmod(0o644), temp.Close()); err != nil { // Prometheus runs as another user
		return err
	}
	return os.Rename(temp.Name(), path)
}
