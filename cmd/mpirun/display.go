package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/mica-mpi/mica/internal/launch"
)

// reports is what to print before the ranks start.
type reports struct {
	allocation, rankMap, bindings bool
	only                          bool // and then start nothing
	pidFile                       string
}

func setDisplay(c *commandLine, values []string) error {
	for word := range strings.SplitSeq(strings.ToLower(values[0]), ",") {
		switch word {
		case "allocation", "alloc":
			c.reports.allocation = true
		case "map", "map-devel":
			c.reports.rankMap = true
		case "bindings", "bind":
			c.reports.bindings = true
		default:
			return fmt.Errorf("%q is not one of map, allocation and bindings", word)
		}
	}
	return nil
}

// print uses the streams that Open MPI does.
func (r reports) print(ranks []launch.Rank, slots int) {
	name, _ := os.Hostname()
	if r.allocation {
		fmt.Printf("%s: slots=%d\n", name, slots)
	}
	for number, rank := range ranks {
		binding := "is not bound"
		if rank.CPUs != nil {
			binding = "bound to CPUs " + formatNumbers(rank.CPUs)
		}
		if r.rankMap {
			fmt.Printf("%s: rank %d (%s) %s\n", name, number, rank.Args[0], binding)
		}
		if r.bindings {
			fmt.Fprintf(os.Stderr, "[%s:%d] Rank %d %s\n", name, os.Getpid(), number, binding)
		}
	}
}

func (r reports) writePID() (err error) {
	text := strconv.Itoa(os.Getpid()) + "\n"
	switch r.pidFile {
	case "":
	case "-":
		fmt.Print(text)
	case "+":
		fmt.Fprint(os.Stderr, text)
	default:
		err = os.WriteFile(r.pidFile, []byte(text), 0o644)
	}
	return err
}

// formatNumbers writes ascending numbers as 0-3,8.
func formatNumbers(numbers []int) string {
	var items []string
	for len(numbers) > 0 {
		item, run := strconv.Itoa(numbers[0]), 1
		for run < len(numbers) && numbers[run] == numbers[0]+run {
			run++
		}
		if run > 1 {
			item += "-" + strconv.Itoa(numbers[run-1])
		}
		items, numbers = append(items, item), numbers[run:]
	}
	return strings.Join(items, ",")
}
