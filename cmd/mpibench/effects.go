package main

// An effect is what an operation does to its buffers.
type effect struct {
	sendBlocks, recvBlocks func(ranks int) int
	onlyAtRoot             bool
	// want is element i of a block of the receive buffer.
	want func(c *collective, block, i int) float64
}

var (
	movesNothing = effect{sendBlocks: noBlock, recvBlocks: noBlock}

	broadcasts = effect{noBlock, oneBlock, false, func(c *collective, _, i int) float64 { return c.input(0, i) }}
	gathers    = effect{oneBlock, blockPerRank, true, allgathers.want}
	allgathers = effect{oneBlock, blockPerRank, false, func(c *collective, block, i int) float64 { return c.input(block, i) }}
	scatters   = effect{blockPerRank, oneBlock, false, func(c *collective, _, i int) float64 {
		return c.input(c.root, c.rank*c.count+i)
	}}
	transposes = effect{blockPerRank, blockPerRank, false, func(c *collective, block, i int) float64 {
		return c.input(block, c.rank*c.count+i)
	}}

	reduces      = effect{oneBlock, oneBlock, true, allreduces.want}
	allreduces   = effect{oneBlock, oneBlock, false, func(c *collective, _, i int) float64 { return c.sum(c.size, i) }}
	scattersSums = effect{blockPerRank, oneBlock, false, func(c *collective, _, i int) float64 {
		return c.sum(c.size, c.rank*c.count+i)
	}}
	scans   = effect{oneBlock, oneBlock, false, func(c *collective, _, i int) float64 { return c.sum(c.rank+1, i) }}
	exscans = effect{oneBlock, oneBlock, false, func(c *collective, _, i int) float64 {
		if c.rank == 0 {
			return invalid
		}
		return c.sum(c.rank, i)
	}}

	gathersNeighbors = effect{oneBlock, blockPerNeighbor, false, func(c *collective, block, i int) float64 {
		return c.input(c.neighbor(block), i)
	}}
	swapsWithNeighbors = effect{blockPerNeighbor, blockPerNeighbor, false, func(c *collective, block, i int) float64 {
		return c.input(c.neighbor(block), (block^1)*c.count+i)
	}}
)

// neighbor returns the rank before this one for block 0, and the one after for block 1.
func (c *collective) neighbor(block int) int { return (c.rank + c.size + 2*block - 1) % c.size }
