package mpi_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

// form calls a collective, named as in its blocking form, and waits for it.
type form string

var forms = []form{"blocking", "nonblocking", "persistent"}

func (f form) method(name string) string {
	switch f {
	case "nonblocking":
		return "I" + strings.ToLower(name[:1]) + name[1:]
	case "persistent":
		return name + "Init"
	}
	return name
}

func (f form) call(c *mpi.Comm, name string, args ...any) error {
	in := make([]reflect.Value, len(args))
	for i, arg := range args {
		in[i] = reflect.ValueOf(arg)
	}
	out := reflect.ValueOf(c).MethodByName(f.method(name)).Call(in)
	r, _ := out[0].Interface().(*mpi.Request)
	if err, _ := out[len(out)-1].Interface().(error); err != nil || r == nil {
		return err
	}
	if f == "persistent" {
		if err := r.Start(); err != nil {
			return err
		}
	}
	return errors.Join(errorOf(r.Wait()), r.Free())
}

// gives calls a collective, and then compares got, which it should have filled.
func (f form) gives(got, want []int32, c *mpi.Comm, name string, args ...any) error {
	err := f.call(c, name, args...)
	if err == nil {
		err = firstDifference(got, want)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.method(name), err)
	}
	return nil
}

func inEveryForm(t *testing.T, ranks int, body func(c *mpi.Comm, f form) error, opts ...mpi.Option) {
	t.Helper()
	for _, f := range forms {
		t.Run(fmt.Sprint(f, "_", ranks), func(t *testing.T) {
			runGoroutines(t, ranks, func(c *mpi.Comm) error { return body(c, f) }, opts...)
		})
	}
}

var (
	checkCollectives = mpi.WithParam("mpi_check_collectives", "true")
	checkBuffers     = mpi.WithParam("mpi_check_buffers", "true")
	noBuffer         mpi.Buffer
)

func int32s(values ...int32) mpi.Buffer { return mpi.Slice(values) }

// perRank joins what part gives for each of n ranks.
func perRank(n int, part func(rank int) []int32) (all []int32) {
	for rank := range n {
		all = append(all, part(rank)...)
	}
	return all
}

// risingCounts returns 0, 1 and so on, and their sum.
func risingCounts(n int) (counts []int, total int) {
	for i := range n {
		counts, total = append(counts, i), total+i
	}
	return counts, total
}

func cutUp(s []int32, counts []int) (buffers []mpi.Buffer) {
	for _, count := range counts {
		buffers, s = append(buffers, mpi.Slice(s[:count])), s[count:]
	}
	return buffers
}

// sumOver returns elements [first, first+n) of the sum of counting(100×rank, ...).
func sumOver(ranks, first, n int) []int32 {
	sum := make([]int32, n)
	for rank := range ranks {
		for i, v := range counting(100*rank+first, n) {
			sum[i] += v
		}
	}
	return sum
}

// exchangeEverything runs the operations without a root that both kinds of
// communicator have. p is the number of peers.
func exchangeEverything(c *mpi.Comm, f form, p int) error {
	r, n := c.Rank(), c.Size()
	counts, total := risingCounts(p)
	mine := slices.Repeat([]int{r}, p)
	var failures []error
	try := func(want []int32, name string, args func(recv []int32) []any) {
		got := unwritten(len(want))
		failures = append(failures, f.gives(got, want, c, name, args(got)...))
	}
	try(nil, "Barrier", func([]int32) []any { return nil })
	try(perRank(p, func(i int) []int32 { return counting(100*i, 2) }), "Allgather", func(recv []int32) []any {
		return []any{mpi.Slice(counting(100*r, 2)), mpi.Slice(recv)}
	})
	try(perRank(p, func(i int) []int32 { return counting(100*i, i) }), "Allgatherv", func(recv []int32) []any {
		return []any{mpi.Slice(counting(100*r, r)), mpi.Slice(recv).Blocks(counts, nil)}
	})
	try(perRank(p, func(i int) []int32 { return counting(100*i+2*r, 2) }), "Alltoall", func(recv []int32) []any {
		return []any{mpi.Slice(counting(100*r, 2*p)), mpi.Slice(recv)}
	})
	uneven := perRank(p, func(i int) []int32 { return counting(100*i+r*(r-1)/2, r) })
	try(uneven, "Alltoallv", func(recv []int32) []any {
		return []any{mpi.Slice(counting(100*r, total)).Blocks(counts, nil), mpi.Slice(recv).Blocks(mine, nil)}
	})
	try(uneven, "Alltoallw", func(recv []int32) []any {
		return []any{cutUp(counting(100*r, total), counts), cutUp(recv, mine)}
	})
	try(sumOver(p, 0, 3), "Allreduce", func(recv []int32) []any {
		return []any{mpi.Slice(counting(100*r, 3)), mpi.Slice(recv), mpi.Sum}
	})
	try(sumOver(p, r*p, p), "ReduceScatterBlock", func(recv []int32) []any {
		return []any{mpi.Slice(counting(100*r, n*p)), mpi.Slice(recv), mpi.Sum}
	})
	shares := slices.Repeat([]int{1}, n)
	shares[n-1] = 20 - (n - 1)
	try(sumOver(p, r, shares[r]), "ReduceScatter", func(recv []int32) []any {
		return []any{mpi.Slice(counting(100*r, 20)), mpi.Slice(recv), shares, mpi.Sum}
	})
	return errors.Join(failures...)
}

// serveRoot runs the rooted operations. What is not significant is invalid.
func serveRoot(c *mpi.Comm, f form, p, root int, isRoot, hasBlock bool) error {
	r, junk := c.Rank(), mpi.Slice([]string{"junk"})
	counts, total := risingCounts(p)
	when := func(significant bool, s []int32) mpi.Buffer {
		if significant {
			return mpi.Slice(s)
		}
		return junk
	}
	var failures []error
	try := func(receives bool, want []int32, name string, args func(recv mpi.Buffer) []any) {
		if !receives {
			want = nil
		}
		got := unwritten(len(want))
		failures = append(failures, f.gives(got, want, c, name, append(args(when(receives, got)), root)...))
	}
	try(hasBlock && !isRoot, counting(7, 3), "Bcast", func(recv mpi.Buffer) []any {
		if isRoot {
			recv = mpi.Slice(counting(7, 3))
		}
		return []any{recv}
	})
	try(isRoot, perRank(p, func(i int) []int32 { return counting(100*i, 2) }), "Gather", func(recv mpi.Buffer) []any {
		return []any{when(hasBlock, counting(100*r, 2)), recv}
	})
	try(isRoot, perRank(p, func(i int) []int32 { return counting(100*i, i) }), "Gatherv", func(recv mpi.Buffer) []any {
		return []any{when(hasBlock, counting(100*r, r)), recv.Blocks(counts, nil)}
	})
	try(hasBlock, counting(2*r, 2), "Scatter", func(recv mpi.Buffer) []any {
		return []any{when(isRoot, counting(0, 2*p)), recv}
	})
	try(hasBlock, counting(r*(r-1)/2, r), "Scatterv", func(recv mpi.Buffer) []any {
		return []any{when(isRoot, counting(0, total)).Blocks(counts, nil), recv}
	})
	try(isRoot, sumOver(p, 0, 3), "Reduce", func(recv mpi.Buffer) []any {
		return []any{when(hasBlock, counting(100*r, 3)), recv, mpi.Sum}
	})
	return errors.Join(failures...)
}

func everyIntraOperation(c *mpi.Comm, f form) error {
	r, p := c.Rank(), c.Size()
	scan, exscan, before := unwritten(3), unwritten(3), sumOver(r, 0, 3)
	if r == 0 {
		before = unwritten(3)
	}
	return errors.Join(
		exchangeEverything(c, f, p),
		serveRoot(c, f, p, p/2, r == p/2, true),
		f.gives(scan, sumOver(r+1, 0, 3), c, "Scan", mpi.Slice(counting(100*r, 3)), mpi.Slice(scan), mpi.Sum),
		f.gives(exscan, before, c, "Exscan", mpi.Slice(counting(100*r, 3)), mpi.Slice(exscan), mpi.Sum),
	)
}

// splitInter joins the ranks from cut on to those before it.
func splitInter(world *mpi.Comm, cut int) (*mpi.Comm, error) {
	color, remoteLeader := 0, cut
	if world.Rank() >= cut {
		color, remoteLeader = 1, 0
	}
	half, err := world.Split(color, 0)
	if err != nil {
		return nil, err
	}
	return half.IntercommCreate(0, world, remoteLeader, 7)
}

func everyInterOperation(world *mpi.Comm, f form) error {
	c, err := splitInter(world, 2)
	if err != nil {
		return err
	}
	root := []int{mpi.ProcNull, mpi.Root, 1}[min(world.Rank(), 2)]
	return errors.Join(exchangeEverything(c, f, c.RemoteSize()), serveRoot(c, f, c.RemoteSize(), root, root == mpi.Root, root >= 0))
}

func TestEveryOperation(t *testing.T) {
	for _, ranks := range []int{1, 2, 5} {
		inEveryForm(t, ranks, everyIntraOperation)
	}
	t.Run("unchecked", func(t *testing.T) { inEveryForm(t, 3, everyIntraOperation, mpi.WithParam("mpi_param_check", "false")) })
	t.Run("inter", func(t *testing.T) { inEveryForm(t, 5, everyInterOperation) })
}

func TestEveryOperationOverEveryTransport(t *testing.T) {
	overEveryTransport(t, 3, func(c *mpi.Comm) (err error) {
		for _, f := range forms {
			err = errors.Join(err, everyIntraOperation(c, f), everyInterOperation(c, f), everyOperationInPlace(c, f))
		}
		return err
	})
}

func everyOperationInPlace(c *mpi.Comm, f form) error {
	r, p := c.Rank(), c.Size()
	ones := slices.Repeat([]int{1}, p)
	var failures []error
	// try starts from counting(100×rank, p), and compares the start of the result.
	try := func(want []int32, name string, args func(b mpi.Buffer, s []int32) []any) {
		s := counting(100*r, p)
		failures = append(failures, f.gives(s[:len(want)], want, c, name, args(mpi.Slice(s), s)...))
	}
	transposed := perRank(p, func(i int) []int32 { return counting(100*i+r, 1) })
	for _, send := range []func(mpi.Buffer) mpi.Buffer{
		func(mpi.Buffer) mpi.Buffer { return mpi.InPlace },
		func(b mpi.Buffer) mpi.Buffer { return b },
	} {
		reduction := func(b mpi.Buffer, _ []int32) []any { return []any{send(b), b, mpi.Sum} }
		try(sumOver(p, 0, p), "Allreduce", reduction)
		try(sumOver(r+1, 0, p), "Scan", reduction)
		try(sumOver(max(r, 1), 0, p), "Exscan", reduction)
		try(sumOver(p, r, 1), "ReduceScatterBlock", reduction)
		try(sumOver(p, r, 1), "ReduceScatter", func(b mpi.Buffer, _ []int32) []any { return []any{send(b), b, ones, mpi.Sum} })
		try(transposed, "Alltoall", func(b mpi.Buffer, _ []int32) []any { return []any{send(b), b} })
		if r == 0 {
			try(sumOver(p, 0, p), "Reduce", func(b mpi.Buffer, _ []int32) []any { return []any{send(b), b, mpi.Sum, 0} })
		} else {
			try(counting(100*r, p), "Reduce", func(b mpi.Buffer, _ []int32) []any { return []any{b, b, mpi.Sum, 0} })
		}
	}
	try(transposed, "Alltoallv", func(b mpi.Buffer, _ []int32) []any { return []any{mpi.InPlace.Blocks(nil, nil), b.Blocks(ones, nil)} })
	try(transposed, "Alltoallw", func(_ mpi.Buffer, s []int32) []any { return []any{[]mpi.Buffer{mpi.InPlace}, cutUp(s, ones)} })

	diagonal := perRank(p, func(i int) []int32 { return counting(101*i, 1) })
	try(diagonal, "Allgather", func(b mpi.Buffer, _ []int32) []any { return []any{mpi.InPlace, b} })
	try(diagonal, "Allgatherv", func(b mpi.Buffer, _ []int32) []any { return []any{mpi.InPlace, b.Blocks(ones, nil)} })
	if r == 0 {
		try(diagonal, "Gather", func(b mpi.Buffer, _ []int32) []any { return []any{mpi.InPlace, b, 0} })
		try(diagonal, "Gatherv", func(b mpi.Buffer, _ []int32) []any { return []any{mpi.InPlace, b.Blocks(ones, nil), 0} })
		try(counting(0, p), "Scatter", func(b mpi.Buffer, _ []int32) []any { return []any{b, mpi.InPlace, 0} })
		try(counting(0, p), "Scatterv", func(b mpi.Buffer, _ []int32) []any { return []any{b.Blocks(ones, nil), mpi.InPlace, 0} })
	} else {
		try(nil, "Gather", func(b mpi.Buffer, _ []int32) []any { return []any{b.Sub(r, 1), noBuffer, 0} })
		try(nil, "Gatherv", func(b mpi.Buffer, _ []int32) []any { return []any{b.Sub(r, 1), mpi.Blocks{}, 0} })
		try(counting(r, 1), "Scatter", func(b mpi.Buffer, _ []int32) []any { return []any{noBuffer, b.Sub(0, 1), 0} })
		try(counting(r, 1), "Scatterv", func(b mpi.Buffer, _ []int32) []any { return []any{mpi.Blocks{}, b.Sub(0, 1), 0} })
	}
	return errors.Join(failures...)
}

func TestEveryOperationInPlace(t *testing.T) {
	for _, ranks := range []int{1, 4} {
		inEveryForm(t, ranks, everyOperationInPlace)
	}
}
