package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// targetGroup is an entry of a Prometheus file_sd list. It has no labels: every
// series carries its rank already.
type targetGroup struct {
	Targets []string `json:"targets"`
}

// writeTargets lists where the ranks serve metrics, given each one's metrics_address.
func writeTargets(path string, addresses []string) error {
	var group targetGroup
	for rank, address := range addresses {
		if address == "" {
			continue
		}
		target, err := scrapeTarget(address, rank)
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

func scrapeTarget(address string, rank int) (string, error) {
	hostPort := strings.TrimSpace(address)
	if !strings.Contains(hostPort, ":") {
		hostPort = "127.0.0.1:" + hostPort
	}
	host, portText, splitErr := net.SplitHostPort(hostPort)
	first, portErr := strconv.ParseUint(portText, 10, 16)
	if splitErr != nil || portErr != nil || first == 0 {
		return "", fmt.Errorf("metrics_address %q is neither host:port nor a port from 1 to %d", address, math.MaxUint16)
	}
	port := int(first) + rank
	if port > math.MaxUint16 {
		return "", fmt.Errorf("metrics_address %q gives rank %d the port %d, above %d", address, rank, port, math.MaxUint16)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() { // good to listen on, but not to dial
		var err error
		if host, err = os.Hostname(); err != nil {
			return "", err
		}
	}
	return net.JoinHostPort(host, strconv.Itoa(port)), nil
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
