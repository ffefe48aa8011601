package dirjob

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"sync"
)

// Launch runs copies of command as one job, and returns when all have ended. The first
// to fail ends the others, and gives the error.
func Launch(ctx context.Context, ranks int, command []string) error {
	dir, err := os.MkdirTemp("", "dirjob")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var running sync.WaitGroup
	for rank := range ranks {
		cmd := exec.CommandContext(ctx, command[0], command[1:]...)
		cmd.Env = append(os.Environ(), dirVariable+"="+dir, fmt.Sprintf("%s=%d/%d", placeVariable, rank, ranks))
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		running.Go(func() {
			if err := cmd.Run(); err != nil {
				fail(fmt.Errorf("rank %d: %w", rank, err))
			}
		})
	}
	running.Wait()
	return context.Cause(ctx)
}
