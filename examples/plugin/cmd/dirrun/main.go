// Command dirrun launches a program that has the boot component "dir" linked in.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"example.com/plugin/dirjob"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "dirrun:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) < 2 {
		return errors.New("usage: dirrun RANKS PROGRAM [ARGUMENT...]")
	}
	ranks, err := strconv.Atoi(args[0])
	if err != nil || ranks < 1 {
		return fmt.Errorf("%q is not a number of ranks", args[0])
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return dirjob.Launch(ctx, ranks, args[1:])
}
