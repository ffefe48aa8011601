// Command bench times Mica beside Open MPI and MPICH, or beside another build of
// Mica, and reports the ratios. Run it in this directory, on Linux:
//
//	go run . --sets shm --cases allreduce:8,pingpong:3000
//
// See go run . --help.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/pflag"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	if len(o.model) > 0 {
		return runStudies(ctx, o)
	}
	var all *results
	if o.load != "" {
		all, err = loadResults(o.load)
	} else {
		all, err = measureAll(ctx, o)
	}
	if err != nil {
		return err
	}
	fmt.Print(all.markdown())
	if o.docs {
		return all.publish(repository)
	}
	dir := filepath.Dir(cmp.Or(o.load, o.save))
	if err := os.WriteFile(filepath.Join(dir, filepath.Base(pictureFile)), []byte(all.picture()), 0o644); err != nil {
		return err
	}
	return all.drawPlots(dir)
}
