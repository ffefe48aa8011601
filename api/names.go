package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/internal/diagnose/metrics"
)

const namesFile = "names.txt"

// currentNames returns one sorted line for each name that users may depend on.
// A synonym counts as a parameter, so a parameter may be renamed if its old name stays.
func currentNames() ([]string, error) {
	ompiInfo := exec.Command("go", "run", "./cmd/ompi_info", "--parsable", "--all", "--mca", "mca_base_param_files", "none")
	ompiInfo.Dir, ompiInfo.Stderr = root, os.Stderr
	report, err := ompiInfo.Output()
	if err != nil {
		return nil, fmt.Errorf("ompi_info: %w", err)
	}
	spellings, values := map[string][]string{}, map[string][]string{}
	for line := range strings.Lines(string(report)) {
		// mca:FRAMEWORK:COMPONENT:param:NAME:ATTRIBUTE:...
		fields := strings.Split(strings.TrimSpace(line), ":")
		if len(fields) < 7 || fields[3] != "param" {
			continue
		}
		switch name := fields[4]; fields[5] {
		case "type":
			spellings[name] = append(spellings[name], name)
		case "synonym":
			spellings[name] = append(spellings[name], fields[7])
		case "enumerator":
			values[name] = append(values[name], strings.Join(fields[7:], "="))
		}
	}

	var names []string
	for name, all := range spellings {
		for _, spelling := range all {
			names = append(names, "parameter "+spelling)
			for _, value := range values[name] {
				names = append(names, "parameter "+spelling+" value "+value)
			}
		}
	}
	for _, family := range metrics.Families {
		metric := "metric " + family.Name + " " + string(family.Kind)
		names = append(names, metric)
		for _, label := range family.Labels {
			names = append(names, metric+" label "+label)
		}
	}
	slices.Sort(names)
	return names, nil
}

func writeNames(names []string) error {
	return os.WriteFile(namesFile, []byte(strings.Join(names, "\n")+"\n"), 0o644)
}

func lostNames(names []string) ([]string, error) {
	baseline, err := os.ReadFile(namesFile)
	if err != nil {
		return nil, err
	}
	var lost []string
	for line := range strings.Lines(string(baseline)) {
		if name := strings.TrimSpace(line); !slices.Contains(names, name) {
			lost = append(lost, name+": removed")
		}
	}
	return lost, nil
}
