package shmem_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/mica-mpi/mica/framework/shmem"
)

func TestHeapCopiesEverySizeWhole(t *testing.T) {
	var heap shmem.Heap
	for _, size := range []int{0, 1, 256 << 10, 256<<10 + 1, 1<<20 + 3, 8<<20 + 1} {
		sent, exposed, got := make([]byte, size), make([]byte, size+2), make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
		handle := heap.Expose(0, exposed)
		err := errors.Join(heap.Put(0, handle, 1, sent), heap.Get(0, got, handle, 1))
		if err != nil || !bytes.Equal(got, sent) || exposed[0]|exposed[size+1] != 0 {
			t.Errorf("%d bytes did not come back alone and whole: %v", size, err)
		}
		if heap.Withdraw(handle); heap.Get(0, got, handle, 1) == nil {
			t.Error("withdrawn memory was read")
		}
	}
}
