// Api checks Mica against the baselines in this directory, and fails if
// something that they promise is gone. With -write it records them anew.
//
//	go/         the public packages, as Go export data
//	names.txt   the parameters, their synonyms and named values, the metrics and their labels
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"strings"
)

// root is the main module.
const root = ".."

func main() {
	log.SetFlags(0)
	write := flag.Bool("write", false, "record today's API as the baseline")
	flag.Parse()
	if err := run(*write); err != nil {
		log.Fatal("apicheck: ", err)
	}
}

func run(write bool) error {
	public, err := publicPackages()
	if err != nil {
		return err
	}
	if leaks := leakedTypes(public); len(leaks) > 0 {
		return fmt.Errorf("the API exposes internal types, whose changes no baseline would notice:\n\t%s", strings.Join(leaks, "\n\t"))
	}
	names, err := currentNames()
	if err != nil {
		return err
	}
	if write {
		return errors.Join(writePackages(public), writeNames(names))
	}

	changes, err := incompatibleChanges(public)
	if err != nil {
		return err
	}
	lost, err := lostNames(names)
	if err != nil {
		return err
	}
	if breaks := append(changes, lost...); len(breaks) > 0 {
		return fmt.Errorf("incompatible with the baseline:\n\t%s", strings.Join(breaks, "\n\t"))
	}
	fmt.Printf("apicheck: %d packages and %d names keep all that the baseline promises\n", len(public), len(names))
	return nil
}
