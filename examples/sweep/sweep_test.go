package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mica-mpi/mica/mpi"
)

// results returns the sorted lines of a sweep. before runs first on every rank.
func results(t *testing.T, s sweep, ranks int, before func(world *mpi.Comm)) []string {
	t.Helper()
	var out strings.Builder
	err := mpi.Run(ranks, func(world *mpi.Comm) error {
		before(world)
		return s.run(world, &out)
	}, mpi.WithParam("mpi_ft_enable", "true"))
	if err != nil {
		t.Fatal(err)
	}
	return slices.Sorted(strings.Lines(out.String()))
}

func expect(t *testing.T, s sweep, got []string) {
	t.Helper()
	var want []string
	for task := range int(s.tasks) {
		want = append(want, fmt.Sprintf("rate %.6f  exponent %+.4f\n", s.rate(task), s.exponent(task)))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %d results, want each of %d once:\n%s", len(got), len(want), got)
	}
}

func TestEveryResultComesOnceHoweverManyWorkersCrash(t *testing.T) {
	for crashes := range uint(5) {
		s := sweep{tasks: 60, iterations: 1000, crashes: crashes}
		expect(t, s, results(t, s, 5, func(*mpi.Comm) {}))
	}
}

func TestEveryResultComesOnceWheneverWorkersDie(t *testing.T) {
	s := sweep{tasks: 200, iterations: 300}
	for seed := range uint64(20) {
		expect(t, s, results(t, s, 6, func(world *mpi.Comm) {
			if random := rand.New(rand.NewPCG(seed, uint64(world.Rank()))); world.Rank() != managerRank && random.IntN(3) > 0 {
				time.AfterFunc(time.Duration(random.IntN(2000))*time.Microsecond, world.Crash)
			}
		}))
	}
}

func TestExponentIsLogTwoAtRateFour(t *testing.T) {
	if got := (sweep{tasks: 1, iterations: 100_000}).exponent(1); math.Abs(got-math.Ln2) > 1e-3 {
		t.Fatalf("got %v, want ln 2", got)
	}
}
