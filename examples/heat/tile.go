package main

import (
	"errors"
	"image"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/mpi"
)

// tile is one rank's rectangle of the picture. Its grids have a halo, a rim one
// cell wide that holds a copy of the cells around the rectangle.
type tile struct {
	grid           *mpi.Cart
	picture, tiles image.Point // how many pixels, and how many tiles, each way
	width, height  int         // without the halo

	// A persistent request is bound to memory, so each grid has its own.
	now, next struct {
		cells []float32
		halo  *mpi.Request
	}
}

// newTile lays the ranks out on a grid, with at least a pixel for each. It gives
// nil on the ranks that are left over.
func newTile(world *mpi.Comm, picture image.Point) (*tile, error) {
	t := &tile{picture: picture, tiles: arrange(world.Size(), picture)}
	var err error
	t.grid, err = world.CartCreate([]int{t.tiles.Y, t.tiles.X}, []bool{false, false})
	if t.grid == nil {
		return nil, err
	}
	own := t.bounds(t.grid.Rank())
	t.width, t.height = own.Dx(), own.Dy()
	t.now.cells = make([]float32, (t.height+2)*(t.width+2))
	t.next.cells = make([]float32, len(t.now.cells))
	if t.now.halo, err = t.haloInit(t.now.cells); err != nil {
		return nil, err
	}
	if t.next.halo, err = t.haloInit(t.next.cells); err != nil {
		return nil, err
	}
	return t, nil
}

// arrange returns the tiling that uses the most ranks, and among those the one
// with the shortest borders.
func arrange(ranks int, picture image.Point) image.Point {
	borders := func(p image.Point) int { return p.X*picture.Y + p.Y*picture.X }
	best := image.Pt(1, 1)
	for rows := 1; rows <= min(ranks, picture.Y); rows++ {
		p := image.Pt(min(ranks/rows, picture.X), rows)
		if more := p.X*p.Y - best.X*best.Y; more > 0 || more == 0 && borders(p) <= borders(best) {
			best = p
		}
	}
	return best
}

// bounds returns the pixels of a rank. A Cartesian grid numbers its ranks by rows.
func (t *tile) bounds(rank int) image.Rectangle {
	corner := func(column, row int) image.Point {
		return image.Pt(column*t.picture.X/t.tiles.X, row*t.picture.Y/t.tiles.Y)
	}
	column, row := rank%t.tiles.X, rank/t.tiles.X
	return image.Rectangle{Min: corner(column, row), Max: corner(column+1, row+1)}
}

// view describes a rectangle of cells where it lies, without copying it.
func (t *tile) view(cells []float32, top, left, rows, columns int) mpi.Buffer {
	sizes := []int{t.height + 2, t.width + 2}
	return mpi.View(cells, 1, datatype.Subarray(sizes, []int{rows, columns}, []int{top, left}, datatype.For[float32]()))
}

// haloInit prepares the exchange of edges with the ranks above, below, to the
// left and to the right, which is the order of a grid's neighbors.
func (t *tile) haloInit(cells []float32) (*mpi.Request, error) {
	row := func(y int) mpi.Buffer { return t.view(cells, y, 1, 1, t.width) }
	column := func(x int) mpi.Buffer { return t.view(cells, 1, x, t.height, 1) }
	edges := []mpi.Buffer{row(1), row(t.height), column(1), column(t.width)}
	halo := []mpi.Buffer{row(0), row(t.height + 1), column(0), column(t.width + 1)}
	return t.grid.NeighborAlltoallwInit(edges, halo)
}

// step diffuses once, and returns the largest change in the whole picture.
func (t *tile) step() (float32, error) {
	t.insulate()
	if err := t.now.halo.Start(); err != nil {
		return 0, err
	}
	if _, err := t.now.halo.Wait(); err != nil {
		return 0, err
	}
	change := t.relax()
	t.now, t.next = t.next, t.now
	return mpi.AllreduceValue(t.grid.Comm, change, mpi.Max)
}

// insulate mirrors the edges into the halo. The exchange overwrites each side that
// has a neighbor, and on the others no heat leaves the picture.
func (t *tile) insulate() {
	cells, stride := t.now.cells, t.width+2
	copy(cells[:stride], cells[stride:])
	copy(cells[(t.height+1)*stride:], cells[t.height*stride:])
	for i := stride; i <= t.height*stride; i += stride {
		cells[i], cells[i+t.width+1] = cells[i+1], cells[i+t.width]
	}
}

// relax is a damped Jacobi sweep: each cell moves halfway to the mean of its four
// neighbors. Scaling by a power of two is exact, so a fused multiply-add changes nothing.
func (t *tile) relax() (largest float32) {
	stride := t.width + 2
	for i := stride + 1; i <= t.height*stride+1; i += stride {
		next := t.next.cells[i:][:t.width]
		from := func(offset int) []float32 { return t.now.cells[i+offset:][:len(next)] }
		here, above, below, left, right := from(0), from(-stride), from(stride), from(-1), from(1)
		for x := range next {
			next[x] = (4*here[x] + (above[x] + below[x] + left[x] + right[x])) / 8
			if change := next[x] - here[x]; change > largest || -change > largest {
				largest = max(change, -change)
			}
		}
	}
	return largest
}

// scatter hands each rank its tile of whole, which only rank 0 has.
func (t *tile) scatter(whole field) error {
	packed := make([]float32, 0, len(whole.kelvin))
	counts := t.eachRow(whole, func(row []float32) { packed = append(packed, row...) })
	return t.grid.Scatterv(mpi.Slice(packed).Blocks(counts, nil), t.view(t.now.cells, 1, 1, t.height, t.width), 0)
}

// gather brings the tiles back into rank 0's whole.
func (t *tile) gather(whole field) error {
	packed := make([]float32, len(whole.kelvin))
	counts := t.eachRow(whole, func([]float32) {})
	if err := t.grid.Gatherv(t.view(t.now.cells, 1, 1, t.height, t.width), mpi.Slice(packed).Blocks(counts, nil), 0); err != nil {
		return err
	}
	t.eachRow(whole, func(row []float32) { packed = packed[copy(row, packed):] })
	return nil
}

// eachRow visits, on rank 0, the rows of every tile in rank order, and returns
// the number of cells in each tile.
func (t *tile) eachRow(whole field, visit func(row []float32)) (counts []int) {
	if t.grid.Rank() != 0 {
		return nil
	}
	for rank := range t.grid.Size() {
		r := t.bounds(rank)
		for y := r.Min.Y; y < r.Max.Y; y++ {
			visit(whole.kelvin[y*whole.size.X:][r.Min.X:r.Max.X])
		}
		counts = append(counts, r.Dx()*r.Dy())
	}
	return counts
}

func (t *tile) free() error {
	return errors.Join(t.now.halo.Free(), t.next.halo.Free(), t.grid.Free())
}
