// Crossed is a rank of a soak.Crossed job, whose plan is its argument, in JSON. After its last
// round it waits for SIGUSR1, so that its metrics can be read at rest.
package main

import (
	"encoding/json"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/test/internal/soak"
)

func main() {
	var plan soak.Crossed
	if err := json.Unmarshal([]byte(os.Args[1]), &plan); err != nil {
		log.Fatal(err)
	}
	release := make(chan os.Signal, 1)
	signal.Notify(release, syscall.SIGUSR1)
	mpi.Main(func(world *mpi.Comm) error {
		err := plan.Run(world, os.Stdout)
		if err == nil {
			<-release
		}
		return err
	})
	if err := soak.ReportUsage(os.Stdout); err != nil {
		log.Fatal(err)
	}
}
