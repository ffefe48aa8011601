package mpi_test

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

// idupsWithoutWaiting has each rank start its calls only when the one before has returned from its own.
func idupsWithoutWaiting(world *mpi.Comm) error {
	cart, err := world.CartCreate([]int{world.Size()}, nil)
	if err != nil {
		return err
	}
	before, next, _ := cart.Shift(0, 1)
	err = errorOf(world.Recv(mpi.Buffer{}, before, 0))
	copies, requests := make([]*mpi.Comm, 20), make([]*mpi.Request, 20)
	for i := range copies {
		copies[i], requests[i] = cart.Idup()
	}
	err = cmp.Or(err, world.Send(mpi.Buffer{}, next, 0), gathersRanks(cart.Comm, 0, 1, 2), commError(cart.Dup()), cart.Free())
	for i, c := range copies {
		err = cmp.Or(err, errorOf(requests[len(copies)-1-i].Wait()), errorOf(requests[i].Wait()))
		sources, _, topologyErr := c.Neighbors()
		err = cmp.Or(err, topologyErr, firstDifference(sources, []int{before, next}), gathersRanks(c, 0, 1, 2), c.Free())
	}
	return err
}

func commError(_ *mpi.Comm, err error) error { return err }

func TestIdupNeverBlocks(t *testing.T) {
	overEveryTransport(t, 3, idupsWithoutWaiting)
	t.Run("checked", func(t *testing.T) {
		runGoroutines(t, 3, idupsWithoutWaiting, mpi.WithParam("mpi_check_collectives", "true"))
	})
}

func TestIdupOfAnIntercommunicatorAndWithBadInfo(t *testing.T) {
	runGoroutines(t, 3, func(world *mpi.Comm) error {
		inter, err := splitInter(world, 1)
		info := mpi.Info{}
		if world.Rank() == 2 {
			info["coll_absent"] = "1"
		}
		failed, refused := world.Idup(info)
		made, r := inter.Idup()
		err = cmp.Or(err, hasClass(errorOf(refused.Wait()), mpi.ErrArg), hasClass(failed.Barrier(), mpi.ErrComm), errorOf(r.Wait()))
		return cmp.Or(err, gathersRanks(made, [][]int{{1, 2}, {0}, {0}}[world.Rank()]...))
	})
}

func createsGroup(c *mpi.Comm, tag int, ranks ...int) error {
	g, _ := c.Group().Incl(ranks...)
	made, err := c.CreateGroup(g, tag)
	if err != nil || g.Rank() == mpi.Undefined {
		return cmp.Or(err, equal("an outsider's communicator", made, nil))
	}
	return cmp.Or(gathersRanks(made, ranks...), made.Free())
}

func TestCreateGroupNeedsOnlyItsMembers(t *testing.T) {
	overEveryTransport(t, 4, func(c *mpi.Comm) error {
		failures := make([]error, 12)
		var creators sync.WaitGroup
		for i := range failures {
			creators.Go(func() {
				for range 3 {
					failures[i] = cmp.Or(failures[i], createsGroup(c, i/4, [][]int{{2, 0, 1}, {1, 2}, {2, 1}, {0}}[i%4]...))
				}
			})
		}
		err := c.Barrier()
		creators.Wait()
		return errors.Join(append(failures, err, createsGroup(c, 0), hasClass(createsGroup(c, -1, 0), mpi.ErrTag),
			hasClass(commError(c.Session().Self().CreateGroup(c.Group(), 0)), mpi.ErrArg))...)
	})
}

func TestGraphsKeepTheirWeights(t *testing.T) {
	runGoroutines(t, 3, func(c *mpi.Comm) error {
		has := func(graph *mpi.Comm, err error) string {
			dup, dupErr := graph.Dup()
			sources, dests, weightsErr := dup.NeighborWeights()
			return fmt.Sprint(sources, dests, sources != nil, cmp.Or(err, dupErr, weightsErr))
		}
		rank, next, before := c.Rank(), (c.Rank()+1)%3, (c.Rank()+2)%3
		var sources []int
		var dests, weights [][]int
		if rank == 2 {
			sources, dests, weights = []int{0}, [][]int{{1, 0, 1}}, [][]int{{5, 0, 7}}
		}
		_, _, none := c.NeighborWeights()
		return errors.Join(hasClass(none, mpi.ErrTopology),
			equal("adjacent weights", has(c.DistGraphCreateAdjacentWeighted([]int{before}, []int{before}, []int{next}, []int{rank})), fmt.Sprintf("[%d] [%d] true <nil>", before, rank)),
			equal("weights", has(c.DistGraphCreateWeighted(sources, dests, weights)), []string{"[0] [5 0 7]", "[5 7] []", "[] []"}[rank]+" true <nil>"),
			equal("no weights", has(c.DistGraphCreate(sources, dests)), "[] [] false <nil>"),
			hasClass(commError(c.DistGraphCreateWeighted(sources, dests, nil)), mpi.ErrArg),
			hasClass(commError(c.DistGraphCreateWeighted([]int{0}, [][]int{{1}}, [][]int{make([]int, rank)})), mpi.ErrArg),
			hasClass(commError(c.DistGraphCreateAdjacentWeighted([]int{before}, []int{rank - 1}, []int{next}, []int{1})), mpi.ErrArg))
	})
}
