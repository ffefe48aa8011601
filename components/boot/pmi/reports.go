package pmi

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/mica-mpi/mica/framework/boot"
	"github.com/mica-mpi/mica/framework/boot/pmiwire"
)

// Supervise answers mpirun's requests for a hang report, and passes on its notices of
// deaths, from a goroutine that lasts until Finalize. That goroutine also ends the process
// if mpirun vanishes without having done so. Under other launchers it does nothing.
func (c *client) Supervise(rank *boot.Rank) {
	if c.reports == nil {
		return
	}
	c.reporting.Go(func() {
		for requests := bufio.NewReader(c.reports); ; {
			mark, err := requests.ReadByte()
			if errors.Is(err, io.EOF) {
				os.Exit(1)
			}
			switch {
			case err != nil:
			case mark == pmiwire.DeathMark:
				err = passOnDeath(requests, rank)
			default:
				_, err = c.reports.Write(rank.Report())
			}
			if err != nil {
				return
			}
		}
	})
}

func passOnDeath(requests *bufio.Reader, rank *boot.Rank) error {
	line, err := requests.ReadString('\n')
	number, how, _ := strings.Cut(strings.TrimSpace(line), " ")
	if peer, malformed := strconv.Atoi(number); err == nil && malformed == nil {
		rank.Died(peer, errors.New(how))
	}
	return err
}
