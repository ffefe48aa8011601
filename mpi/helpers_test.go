package mpi_test

import (
	"errors"
	"fmt"
	"math/big"
	"net/url"
	"reflect"
	"slices"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

// printsAs compares a helper's result with want, as text.
func printsAs[T any](got T, err error) func(want string) error {
	return func(want string) error { return errors.Join(err, equal("the result", fmt.Sprint(got), want)) }
}

func failureOf[T any](_ T, err error) error { return err }

func TestSliceHelpers(t *testing.T) {
	runGoroutines(t, 3, func(c *mpi.Comm) error {
		r := c.Rank()
		mine, parts := counting(10*r, r), [][]int32{counting(r, 1), nil, counting(r, 2)}
		all, err := mpi.AllgatherSlices(c, mine)
		if slices.ContainsFunc(all, func(part []int32) bool { return cap(part) != len(part) }) {
			return errors.New("a part has room to grow into the next")
		}
		copied, bcastErr := mpi.BcastSlice(c, mine, 2)
		clear(mine)
		return errors.Join(printsAs(all, err)("[[] [10] [20 21]]"), printsAs(copied, bcastErr)("[20 21]"),
			printsAs(mpi.AllreduceValue(c, mpi.Loc[int]{Value: r % 2, Index: r}, mpi.MaxLoc))("{1 1}"),
			printsAs(mpi.ExscanValue(c, r+5, mpi.Prod))([]string{"0", "5", "30"}[r]),
			printsAs(mpi.GatherSlices(c, counting(r, r), 1))([]string{"[]", "[[] [1] [2 3]]", "[]"}[r]),
			printsAs(mpi.ScatterSlices(c, parts, 1))([]string{"[1]", "[]", "[1 2]"}[r]),
			printsAs(mpi.AlltoallSlices(c, parts))([]string{"[[0] [1] [2]]", "[[] [] []]", "[[0 1] [1 2] [2 3]]"}[r]),
			failsSaying(failureOf(mpi.ScatterSlices(c, parts[:2], 1)), mpi.ErrArg, "mpi: ScatterSlices on rank", "2 parts for 3 peers"),
			hasClass(failureOf(mpi.AlltoallSlices(c, parts[:3-r/2])), mpi.ErrArg),
			hasClass(failureOf(mpi.BcastSlice(c, mine, 3)), mpi.ErrRoot),
			hasClass(failureOf(mpi.AllgatherSlices(c, []string{"text"})), mpi.ErrType),
			hasClass(failureOf(mpi.GatherSlices(nil, mine, 0)), mpi.ErrComm),
			sumsToSize(c))
	})
}

func TestObjectHelpers(t *testing.T) {
	runGoroutines(t, 3, func(c *mpi.Comm) error {
		r := c.Rank()
		unfit := []any{"fine", make(chan int), nil}
		return errors.Join(
			printsAs(mpi.BcastObject(c, map[string]int{"rank": r}, 2))("map[rank:2]"),
			printsAs(mpi.BcastObject(c, unfit[r], 0))("fine"),
			printsAs(mpi.AllgatherObjects(c, big.NewInt(int64(r))))("[0 1 2]"),
			printsAs(mpi.BcastObject(c, &url.URL{Path: fmt.Sprint("/", r)}, 1))("/1"),
			printsAs(mpi.AllgatherObjects(c, []any{"a", 1, nil}[r]))("[a 1 <nil>]"),
			printsAs(mpi.GatherObjects(c, fmt.Sprint("r", r), 1))([]string{"[]", "[r0 r1 r2]", "[]"}[r]),
			printsAs(mpi.ScatterObjects(c, []string{"x", "", "z"}, 0))([]string{"x", "", "z"}[r]),
			failsSaying(failureOf(mpi.BcastObject(c, unfit[r], 1)), mpi.ErrType, "cannot encode", "chan int"),
			hasClass(failureOf(mpi.AllgatherObjects(c, unfit[r])), mpi.ErrType),
			hasClass(failureOf(mpi.GatherObjects(c, unfit[r], 0)), mpi.ErrType),
			hasClass(failureOf(mpi.ScatterObjects(c, unfit, 0)), mpi.ErrType),
			hasClass(failureOf(mpi.ScatterObjects(c, []int{1}, 0)), mpi.ErrArg),
			sumsToSize(c))
	})
}

func TestAPointerArrivesNilOnlyIfSentNil(t *testing.T) {
	type config struct {
		Seed, Limit *int
		Names       []*string
	}
	overEveryTransport(t, 2, func(c *mpi.Comm) error {
		sent := []*config{{Seed: new(0), Names: []*string{nil, new("")}}, nil}
		rank, peer := c.Rank(), 1-c.Rank()
		sendErr := mpi.SendObject(c, sent[rank], peer, 0)
		received, _, recvErr := mpi.RecvObject[*config](c, peer, 0)
		broadcast, bcastErr := mpi.BcastObject(c, sent[rank], 0)
		scattered, scatterErr := mpi.ScatterObjects(c, sent, 1)
		all, allgatherErr := mpi.AllgatherObjects(c, sent[rank])
		gathered, gatherErr := mpi.GatherObjects(c, sent[rank], 0)
		got := slices.Concat([]*config{received, broadcast, scattered}, all, gathered)
		want := slices.Concat([]*config{sent[peer], sent[0], sent[rank]}, sent, sent[:2*peer])
		return errors.Join(sendErr, recvErr, bcastErr, scatterErr, allgatherErr, gatherErr,
			equal("whether the copies equal the originals", reflect.DeepEqual(got, want), true))
	})
}

// selfEncoded hides its cycle from gob.
type selfEncoded struct{ Next *selfEncoded }

func (*selfEncoded) GobEncode() ([]byte, error) { return []byte{1}, nil }
func (*selfEncoded) GobDecode([]byte) error     { return nil }

func TestObjectsThatContainThemselvesAreRefused(t *testing.T) {
	type tree struct {
		Name     string
		Children []*tree
		Index    map[string]*tree
		Extra    [1]any
		parent   *tree
	}
	runGoroutines(t, 2, func(c *mpi.Comm) error {
		refused := func(link func(*tree)) error {
			root := new(tree)
			link(root)
			return failsSaying(failureOf(mpi.BcastObject(c, root, 0)), mpi.ErrType, "contains itself")
		}
		root, loop := new(tree), new(selfEncoded)
		shared := &tree{Name: "shared", parent: root}
		root.Children, loop.Next = []*tree{shared, shared}, loop
		copied, err := mpi.BcastObject(c, root, 0)
		if err != nil {
			return err
		}
		return errors.Join(equal("the second child", copied.Children[1].Name, "shared"), failureOf(mpi.BcastObject(c, loop, 0)),
			refused(func(n *tree) { n.Children = []*tree{{Children: []*tree{n}}} }),
			refused(func(n *tree) { n.Index = map[string]*tree{"self": n} }),
			refused(func(n *tree) { n.Extra[0] = n.Extra[:] }))
	})
}

func TestHelpersAcrossAnIntercommunicator(t *testing.T) {
	runGoroutines(t, 3, func(world *mpi.Comm) error {
		c, err := splitInter(world, 2)
		r := world.Rank()
		root := []int{mpi.ProcNull, mpi.Root, 1}[r]
		return errors.Join(err,
			printsAs(mpi.BcastSlice(c, counting(r, 2), root))([]string{"[]", "[1 2]", "[1 2]"}[r]),
			printsAs(mpi.GatherObjects(c, r, root))([]string{"[]", "[2]", "[]"}[r]),
			printsAs(mpi.ScatterObjects(c, []string{"gift"}, root))([]string{"", "", "gift"}[r]),
			printsAs(mpi.AlltoallSlices(c, slices.Repeat([][]int32{counting(r, r)}, c.RemoteSize())))([]string{"[[2 3]]", "[[2 3]]", "[[] [1]]"}[r]),
			hasClass(failureOf(mpi.BcastObject(c, func() {}, root)), mpi.ErrType),
			hasClass(failureOf(mpi.AllgatherObjects(c, []any{func() {}, 1, 2}[r])), mpi.ErrType))
	})
}

func TestReceivingWithoutASize(t *testing.T) {
	runGoroutines(t, 2, func(c *mpi.Comm) error {
		if c.Rank() == 0 {
			return errors.Join(c.Send(int32s(1, 2, 3), 1, 4), c.Send(mpi.Slice(make([]byte, 5)), 1, 0), c.Send(int32s(1), 1, 0),
				hasClass(mpi.SendObject(c, func() {}, 1, 0), mpi.ErrType),
				mpi.SendObject(c, "text", 1, 0), mpi.SendObject(c, []string{"a", "b"}, 1, 0))
		}
		_, _, pointers := mpi.RecvSlice[string](c, 0, 4)
		got, status, err := mpi.RecvSlice[int32](c, mpi.AnySource, mpi.AnyTag)
		_, _, partial := mpi.RecvSlice[int32](c, 0, 0)
		_, _, otherType := mpi.RecvSlice[float32](c, 0, 0)
		_, _, undecodable := mpi.RecvObject[int](c, 0, 0)
		words, _, objectErr := mpi.RecvObject[[]string](c, 0, 0)
		nobody, _, nobodyErr := mpi.RecvObject[string](c, mpi.ProcNull, 0)
		return errors.Join(printsAs(got, err)("[1 2 3]"), equal("the status", status, mpi.Status{Tag: 4, Count: 3, Bytes: 12}),
			hasClass(pointers, mpi.ErrType), hasClass(partial, mpi.ErrType), hasClass(otherType, mpi.ErrType), hasClass(undecodable, mpi.ErrType),
			printsAs(words, objectErr)("[a b]"), printsAs(nobody, nobodyErr)(""))
	})
}
