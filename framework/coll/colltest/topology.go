package colltest

import (
	"fmt"
	"slices"

	"github.com/mica-mpi/mica/mpi"
)

// topology is one rank's neighbors, worked out without asking the communicator.
type topology struct {
	sources, destinations []int
	// sourceBlocks says which of each source's blocks is meant for this rank.
	sourceBlocks []int
}

func (k *checker) checkTopologies(c *mpi.Comm) error {
	for _, create := range []func(*mpi.Comm) (*setting, error){torus, strip, directedGraph, undirectedGraph} {
		k.announce(setupStep(fmt.Sprintf("creating a topology of size %d", c.Size())))
		s, err := create(c)
		if err != nil {
			return err
		}
		if err := thenFree(s.comm, func(*mpi.Comm) error { return k.checkSlots(s) }); err != nil {
			return err
		}
	}
	return nil
}

// torus has a periodic dimension of size 1 or 2, where a neighbor comes twice.
func torus(c *mpi.Comm) (*setting, error) {
	rows := 2 - c.Size()%2
	return grid(c, []int{rows, c.Size() / rows}, []bool{true, true})
}

// strip has edges, beyond which the neighbor is ProcNull.
func strip(c *mpi.Comm) (*setting, error) { return grid(c, []int{c.Size()}, []bool{false}) }

func grid(c *mpi.Comm, dims []int, periodic []bool) (*setting, error) {
	cart, err := c.CartCreate(dims, periodic)
	if err != nil {
		return nil, err
	}
	s := intraSetting(cart.Comm, fmt.Sprintf("a grid %v (periodic %v)", dims, periodic))
	s.topology = new(topology)
	stride := c.Size()
	for d, extent := range dims {
		stride /= extent
		here := s.me / stride % extent
		for _, there := range []int{here - 1, here + 1} {
			neighbor := mpi.ProcNull
			if periodic[d] || 0 <= there && there < extent {
				neighbor = s.me + ((there+extent)%extent-here)*stride
			}
			s.topology.sourceBlocks = append(s.topology.sourceBlocks, len(s.topology.sources)^1)
			s.topology.sources = append(s.topology.sources, neighbor)
		}
	}
	s.topology.destinations = s.topology.sources
	return s, nil
}

// directedGraph has repeated edges, loops, and ranks that send nothing.
func directedGraph(c *mpi.Comm) (*setting, error) {
	size := c.Size()
	destinations := func(rank int) []int {
		next := (rank + 1) % size
		return [][]int{{next, rank, next}, {}, {0, (rank + 3) % size}}[rank%3]
	}
	var sources []int
	for rank := size - 1; rank >= 0; rank-- {
		for _, to := range destinations(rank) {
			if to == c.Rank() {
				sources = append(sources, rank)
			}
		}
	}
	graph, err := c.DistGraphCreateAdjacent(sources, destinations(c.Rank()))
	if err != nil {
		return nil, err
	}
	return graphSetting(graph, "a distributed graph", sources, destinations), nil
}

// undirectedGraph is a star.
func undirectedGraph(c *mpi.Comm) (*setting, error) {
	neighbors := [][]int{ids(1, c.Size()-1)}
	for range c.Size() - 1 {
		neighbors = append(neighbors, []int{0})
	}
	graph, err := c.GraphCreate(neighbors)
	if err != nil {
		return nil, err
	}
	return graphSetting(graph, "a star graph", neighbors[c.Rank()], func(rank int) []int { return neighbors[rank] }), nil
}

// graphSetting pairs repeated edges in list order.
func graphSetting(c *mpi.Comm, kind string, sources []int, destinations func(rank int) []int) *setting {
	s := intraSetting(c, kind)
	s.topology = &topology{sources: sources, destinations: destinations(s.me)}
	searched := map[int]int{}
	for _, from := range sources {
		block := searched[from] + slices.Index(destinations(from)[searched[from]:], s.me)
		s.topology.sourceBlocks = append(s.topology.sourceBlocks, block)
		searched[from] = block + 1
	}
	return s
}
