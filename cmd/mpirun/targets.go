package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/mica-mpi/mica/cmd/internal/wholefile"
	"github.com/mica-mpi/mica/internal/diagnose/metrics/address"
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
	return wholefile.Write(path, append(list, '\n'), nil)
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
