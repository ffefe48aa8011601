package mpi_test

import (
	"cmp"
	"errors"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

func shiftsWithIsendrecv(c *mpi.Comm) error {
	next, before := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
	for _, n := range []int{0, 3, 200_000} {
		in, both := unwritten(n), counting(10*c.Rank(), n)
		apart := c.Isendrecv(mpi.Slice(counting(c.Rank(), n)), next, 1, mpi.Slice(in), mpi.AnySource, 1)
		replaced := c.IsendrecvReplace(mpi.Slice(both), before, 2, next, 2)
		<-replaced.Done()
		status, err := apart.Wait()
		if err = cmp.Or(err, errorOf(replaced.Wait()), firstDifference(in, counting(before, n)), firstDifference(both, counting(10*next, n)),
			equal("the status", status, mpi.Status{Source: before, Tag: 1, Count: n, Bytes: 4 * n})); err != nil {
			return err
		}
	}
	one := unwritten(1)
	status, err := c.Isendrecv(mpi.Slice(counting(7, 2)), next, 3, mpi.Slice(one), mpi.ProcNull, 0).Wait()
	return errors.Join(err, equal("the source", status.Source, mpi.ProcNull),
		hasClass(errorOf(c.IsendrecvReplace(mpi.Slice(one), mpi.ProcNull, 0, before, 3).Wait()), mpi.ErrTruncate),
		hasClass(c.Isendrecv(mpi.Slice(one), next, 0, mpi.Slice(one), before, 0).Err(), mpi.ErrBuffer),
		isCancelled(c.IsendrecvReplace(mpi.Slice(one), mpi.ProcNull, 0, before, 4)))
}

func TestIsendrecv(t *testing.T) {
	overEveryTransport(t, 3, shiftsWithIsendrecv)
	t.Run("checked", func(t *testing.T) {
		runGoroutines(t, 2, func(c *mpi.Comm) error {
			out, other := unwritten(1), 1-c.Rank()
			r := c.Isendrecv(mpi.Slice(out), other, 9, mpi.Slice(unwritten(1)), other, 9)
			out[0]++
			return cmp.Or(hasClass(errorOf(r.Wait()), mpi.ErrBuffer), shiftsWithIsendrecv(c))
		}, mpi.WithParam("mpi_check_buffers", "true"))
	})
}

func TestNonblockingObjectsMatchInOrder(t *testing.T) {
	overEveryTransport(t, 2, func(c *mpi.Comm) error {
		const count = 200
		text := func(i int) string { return strings.Repeat("x", i*i*i%100_000) }
		other, got := 1-c.Rank(), make([]map[int]string, count)
		var sends, receives []*mpi.Request
		for i := range count {
			got[i] = map[int]string{-1: "to be replaced"}
			receives = append(receives, mpi.IrecvObject(c, &got[i], []int{other, mpi.AnySource}[i%2], 1))
			sends = append(sends, mpi.IsendObject(c, map[int]string{i: text(i)}, other, 1))
		}
		for i, r := range receives {
			<-r.Done()
			if err := cmp.Or(r.Err(), equal("the entries", len(got[i]), 1), equal("the length", len(got[i][i]), len(text(i))), errorOf(sends[i].Wait())); err != nil {
				return err
			}
		}
		kept := 5
		return errors.Join(mpi.SendObject(c, "no int", other, 2), hasClass(errorOf(mpi.IrecvObject(c, &kept, other, 2).Wait()), mpi.ErrType),
			isCancelled(mpi.IrecvObject(c, &kept, other, 3)), errorOf(mpi.IrecvObject(c, &kept, mpi.ProcNull, 0).Wait()), equal("the object", kept, 5),
			hasClass(mpi.IrecvObject[int](c, nil, other, 0).Err(), mpi.ErrArg), hasClass(mpi.IrecvObject(nil, &kept, 0, 0).Err(), mpi.ErrComm),
			hasClass(mpi.IsendObject(c, func() {}, other, 0).Err(), mpi.ErrType))
	})
}
