package algorithm_test

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"

	"github.com/mica-mpi/mica/framework/coll/algorithm"
	"github.com/mica-mpi/mica/framework/coll/schedule"
)

// elementBytes is no power of two, so that a careless cut splits an element.
const elementBytes = 12

type element [3]uint32

type operator func(a, b element) element

func add(a, b element) element { return element{a[0] + b[0], a[1] + b[1], a[2] + b[2]} }

// compose multiplies triangular matrices: it associates, and does not commute.
// Their diagonals are odd, so that a long product loses nothing.
func compose(a, b element) element {
	return element{(a[0] | 1) * (b[0] | 1), (a[0]|1)*b[1] + a[1]*(b[2]|1), (a[2] | 1) * (b[2] | 1)}
}

// scramble neither associates nor commutes, so its result betrays any change
// in the order or grouping of the operands.
func scramble(a, b element) element {
	for i := range a {
		a[i] = (a[i]^a[i]>>15)*2654435761 + b[i]*40503 + 1
	}
	return a
}

func (op operator) apply(left, right []byte) []byte {
	result := make([]byte, 0, len(left))
	for ; len(left) > 0; left, right = left[elementBytes:], right[elementBytes:] {
		var a, b element
		for i := range a {
			a[i], b[i] = binary.LittleEndian.Uint32(left[4*i:]), binary.LittleEndian.Uint32(right[4*i:])
		}
		for _, word := range op(a, b) {
			result = binary.LittleEndian.AppendUint32(result, word)
		}
	}
	return result
}

// rank is one rank's call: its shape, its buffers, and the output it must end
// with. A side that it must not use is nil.
type rank struct {
	shape         algorithm.Shape
	input, output [][]byte
	want          [][]byte // may be shorter than output, whose rest is never written
}

// inResult reports whether ref lies in the only memory of the caller's that an
// algorithm may write.
func (r rank) inResult(ref schedule.Ref) bool {
	return ref.Area == schedule.Output && ref.Block < len(r.want) && ref.Offset+ref.Bytes <= len(r.want[ref.Block])
}

// scenario is a call on all ranks. On an intercommunicator the second group follows
// the first.
type scenario struct {
	ranks  []rank
	op     operator
	random *rand.Rand

	root      int  // among all ranks
	bytes     int  // of the buffer or a block; the most for an irregular one
	irregular bool // the v or w form
	inPlace   func() bool
}

func newScenario(random *rand.Rand, size, remoteSize, root, bytes int, op operator, commutative bool) *scenario {
	j := &scenario{op: op, random: random, root: root, bytes: bytes, inPlace: func() bool { return false }}
	for r := range size + remoteSize {
		s := schedule.Scalars{Rank: r, Size: size, RemoteSize: remoteSize, Root: root}
		if r >= size {
			s.Rank, s.Size, s.RemoteSize = r-size, remoteSize, size
		}
		switch {
		case remoteSize == 0:
		case r == root:
			s.Root = schedule.RootHere
		case r < size == (root < size):
			s.Root = schedule.RootElsewhere
		case root >= size:
			s.Root = root - size
		}
		s.Bytes, s.ElementBytes, s.Commutative = bytes, elementBytes, commutative
		j.ranks = append(j.ranks, rank{shape: algorithm.Shape{Scalars: s}})
	}
	return j
}

// groupStart returns the position of the first rank of r's group.
func (j *scenario) groupStart(r int) int { return r - j.ranks[r].shape.Rank }

// partners returns the ranks with whose data r's result is made: its own group
// on an intracommunicator, else the other.
func (j *scenario) partners(r int) []int {
	s := j.ranks[r].shape
	first, count := 0, s.Size
	if s.RemoteSize > 0 {
		count = s.RemoteSize
		if j.groupStart(r) == 0 {
			first = s.Size
		}
	}
	ranks := make([]int, count)
	for i := range ranks {
		ranks[i] = first + i
	}
	return ranks
}

func (j *scenario) noise(bytes int) []byte {
	data := make([]byte, bytes)
	for i := range data {
		data[i] = byte(j.random.Uint32())
	}
	return data
}

// blockBytes draws the size of a block: often empty if blocks are irregular.
func (j *scenario) blockBytes() int {
	if !j.irregular {
		return j.bytes
	}
	return j.random.IntN(j.bytes/elementBytes+1) * min(1, j.random.IntN(4)) * elementBytes
}

func (j *scenario) fold(operands [][]byte, ranks []int) []byte {
	result := operands[ranks[0]]
	for _, r := range ranks[1:] {
		result = j.op.apply(result, operands[r])
	}
	return result
}

func (j *scenario) operands(bytes func() int) [][]byte {
	operands := make([][]byte, len(j.ranks))
	for r := range operands {
		operands[r] = j.noise(bytes())
	}
	return operands
}

// side lays out blocks as a regular or an irregular side.
func (j *scenario) side(blocks [][]byte) (buffers [][]byte, sizes []int) {
	if !j.irregular {
		return [][]byte{slices.Concat(blocks...)}, nil
	}
	for _, block := range blocks {
		buffers, sizes = append(buffers, slices.Clone(block)), append(sizes, len(block))
	}
	return buffers, sizes
}

// expect gives r an output of noise, which must turn into want.
func (j *scenario) expect(r int, want ...[]byte) {
	j.ranks[r].want = want
	for _, buffer := range want {
		j.ranks[r].output = append(j.ranks[r].output, j.noise(len(buffer)))
	}
}

func (j *scenario) expectBlocks(r int, blocks [][]byte) {
	want, sizes := j.side(blocks)
	j.expect(r, want...)
	j.ranks[r].shape.OutputBlocks = sizes
}

// choosePlace decides whether r calls in place, and says so in its shape.
func (j *scenario) choosePlace(r int) bool {
	s := &j.ranks[r].shape
	s.InPlace = s.RemoteSize == 0 && j.inPlace()
	return s.InPlace
}

// reduction gives r an operand, in place or not, and the result to reach.
func (j *scenario) reduction(r int, operand, want []byte) {
	j.expect(r, want)
	if j.choosePlace(r) {
		j.ranks[r].output = [][]byte{slices.Clone(operand)}
	} else {
		j.ranks[r].input = [][]byte{operand}
	}
}

// collection gives r a block, in place or not, and all its partners' to collect.
func (j *scenario) collection(r int, blocks [][]byte) {
	var wanted [][]byte
	for _, partner := range j.partners(r) {
		wanted = append(wanted, blocks[partner])
	}
	j.expectBlocks(r, wanted)
	me := &j.ranks[r]
	switch {
	case !j.choosePlace(r):
		me.input = [][]byte{blocks[r]}
	case j.irregular:
		copy(me.output[r], blocks[r])
	default:
		copy(me.output[0][r*j.bytes:], blocks[r])
	}
}

// operation fills in a scenario's buffers, and works out its results sequentially.
type operation struct {
	rooted bool
	setUp  func(*scenario)
}

var (
	barrier = &operation{setUp: func(*scenario) {}}

	bcast = &operation{rooted: true, setUp: func(j *scenario) {
		data := j.noise(j.bytes)
		for _, r := range j.partners(j.root) {
			j.expect(r, data)
		}
		j.ranks[j.root].output = [][]byte{data}
	}}

	reduce = &operation{rooted: true, setUp: func(j *scenario) {
		operands := j.operands(j.blockBytes)
		for _, r := range j.partners(j.root) {
			if r != j.root {
				j.ranks[r].input = [][]byte{operands[r]}
			}
		}
		j.reduction(j.root, operands[j.root], j.fold(operands, j.partners(j.root)))
	}}

	allreduce = &operation{setUp: func(j *scenario) {
		operands := j.operands(j.blockBytes)
		for r := range j.ranks {
			j.reduction(r, operands[r], j.fold(operands, j.partners(r)))
		}
	}}

	scan = &operation{setUp: func(j *scenario) {
		operands := j.operands(j.blockBytes)
		for r := range j.ranks {
			j.reduction(r, operands[r], j.fold(operands, j.partners(r)[:r+1]))
		}
	}}

	exscan = &operation{setUp: func(j *scenario) {
		operands := j.operands(j.blockBytes)
		j.reduction(0, operands[0], nil)
		for r := 1; r < len(j.ranks); r++ {
			j.reduction(r, operands[r], j.fold(operands, j.partners(r)[:r]))
		}
	}}

	reduceScatter = &operation{setUp: func(j *scenario) {
		first := j.ranks[0].shape
		total := j.bytes * first.Size * max(1, first.RemoteSize)
		operands := j.operands(func() int { return total })
		for start := 0; start < len(j.ranks); start += j.ranks[start].shape.Size {
			size := j.ranks[start].shape.Size
			cuts := []int{0, total}
			for i := 1; i < size; i++ {
				cut := i * total / size
				if j.irregular {
					cut = j.random.IntN(total/elementBytes+1) * elementBytes
				}
				cuts = append(cuts, cut)
			}
			slices.Sort(cuts)
			whole := j.fold(operands, j.partners(start))
			var shares [][]byte
			for i := range size {
				shares = append(shares, whole[cuts[i]:cuts[i+1]])
			}
			_, sizes := j.side(shares)
			for i, share := range shares {
				s := &j.ranks[start+i].shape
				s.Bytes, s.OutputBlocks = total/size, sizes
				j.reduction(start+i, operands[start+i], share)
			}
		}
	}}

	gather = &operation{rooted: true, setUp: func(j *scenario) {
		blocks := j.operands(j.blockBytes)
		for _, r := range j.partners(j.root) {
			j.ranks[r].shape.Bytes = len(blocks[r])
			if r != j.root {
				j.ranks[r].input = [][]byte{blocks[r]}
			}
		}
		j.collection(j.root, blocks)
	}}

	scatter = &operation{rooted: true, setUp: func(j *scenario) {
		var blocks [][]byte
		for _, r := range j.partners(j.root) {
			block := j.noise(j.blockBytes())
			blocks, j.ranks[r].shape.Bytes = append(blocks, block), len(block)
			if r != j.root || !j.choosePlace(r) {
				j.expect(r, block)
			}
		}
		root := &j.ranks[j.root]
		root.input, root.shape.InputBlocks = j.side(blocks)
	}}

	allgather = &operation{setUp: func(j *scenario) {
		blocks := make([][]byte, len(j.ranks))
		for r := range blocks {
			blocks[r] = j.noise(j.blockBytes() + j.groupStart(r)) // the groups' blocks differ
		}
		for r := range j.ranks {
			s := &j.ranks[r].shape
			s.Bytes, s.ReceiveBytes = len(blocks[r]), len(blocks[j.partners(r)[0]])
			j.collection(r, blocks)
		}
	}}

	alltoall = &operation{setUp: func(j *scenario) {
		blocks := make(map[[2]int][]byte) // by sender and receiver
		for r := range j.ranks {
			j.choosePlace(r)
		}
		for r := range j.ranks {
			for _, to := range j.partners(r) {
				bytes := j.blockBytes() + j.groupStart(r)
				if back, ok := blocks[[2]int{to, r}]; ok && (j.ranks[r].shape.InPlace || j.ranks[to].shape.InPlace) {
					bytes = len(back)
				}
				blocks[[2]int{r, to}] = j.noise(bytes)
			}
		}
		for r := range j.ranks {
			var sent, received [][]byte
			for _, partner := range j.partners(r) {
				sent, received = append(sent, blocks[[2]int{r, partner}]), append(received, blocks[[2]int{partner, r}])
			}
			j.expectBlocks(r, received)
			me := &j.ranks[r]
			me.shape.Bytes, me.shape.ReceiveBytes = len(sent[0]), len(received[0])
			if me.shape.InPlace {
				me.output, _ = j.side(sent)
			} else {
				me.input, me.shape.InputBlocks = j.side(sent)
			}
		}
	}}
)
