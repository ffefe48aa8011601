package launch

import (
	"sync/atomic"
	"testing"
	"time"
)

func TestAwaitServedCoversRequestsUnreadAndUnhandled(t *testing.T) {
	ours, theirs, err := socketPair()
	if err != nil {
		t.Fatal(err)
	}
	socket := &pmiSocket{inlet: inlet{file: ours}}
	var handled atomic.Int32
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		defer socket.Close()
		for {
			if _, err := socket.Read(make([]byte, 1)); err != nil {
				return
			}
			time.Sleep(5 * time.Millisecond) // a server that is slow to act on what it has read
			handled.Add(1)
		}
	}()
	if _, err := theirs.WriteString("abc"); err != nil {
		t.Fatal(err)
	}
	if socket.awaitServed(time.Now().Add(time.Minute)); handled.Load() != 3 || socket.hungUp() {
		t.Errorf("%d of 3 requests were handled, and hungUp is %v", handled.Load(), socket.hungUp())
	}
	theirs.Close()
	if socket.awaitServed(time.Now().Add(time.Minute)); !socket.hungUp() {
		t.Error("the hang-up was missed")
	}
	<-closed
}
