package shm_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mica-mpi/mica/framework/shmem"
	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

// ownListener returns the shm socket that this very process listens on.
func ownListener() (fd int, address string, err error) {
	descriptors, err := os.ReadDir("/proc/self/fd")
	for _, descriptor := range descriptors {
		fd, _ := strconv.Atoi(descriptor.Name())
		listening, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ACCEPTCONN)
		address, _ := unix.Getsockname(fd)
		if local, ok := address.(*unix.SockaddrUnix); ok && listening == 1 && strings.HasPrefix(local.Name, "@mica-") {
			return fd, local.Name, nil
		}
	}
	return -1, "", errors.Join(errors.New("this process has no shm socket"), err)
}

func dialOwnRank() (*net.UnixConn, error) {
	_, address, err := ownListener()
	if err != nil {
		return nil, err
	}
	return net.DialUnix("unixpacket", nil, &net.UnixAddr{Net: "unixpacket", Name: address})
}

// expectDropped greets this process's rank, offering a sound ring if asked to,
// and waits for it to hang up.
func expectDropped(greeting []byte, withRing bool) error {
	var rights []byte
	if withRing {
		ring, err := shmem.Create(shmem.RingBytes(0, 0))
		if err != nil {
			return err
		}
		defer ring.Close()
		rights = unix.UnixRights(int(ring.File.Fd()))
	}
	socket, err := dialOwnRank()
	if err != nil {
		return err
	}
	defer socket.Close()
	if _, _, err := socket.WriteMsgUnix(greeting, rights, nil); err != nil {
		return err
	}
	if err := socket.SetReadDeadline(time.Now().Add(30 * time.Second)); err != nil {
		return err
	}
	if _, err := socket.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		return errors.Join(fmt.Errorf("a client that greeted with %.40q was not dropped", greeting), err)
	}
	return nil
}

// wrongSecret is a well-formed greeting from a rank of another job.
func wrongSecret(from, to int) []byte {
	proof := hmac.New(sha256.New, []byte("another job's secret"))
	fmt.Fprintf(proof, "shm %d %d", from, to)
	return proof.Sum(binary.LittleEndian.AppendUint32(nil, uint32(from)))
}

func tradeWithEveryRank(world *mpi.Comm) error {
	const count = 20_000
	for ahead := 1; ahead < world.Size(); ahead++ {
		to, from := (world.Rank()+ahead)%world.Size(), (world.Rank()+world.Size()-ahead)%world.Size()
		sent, got := slices.Repeat([]int{world.Rank() + 1}, count), make([]int, count)
		if _, err := world.Sendrecv(mpi.Slice(sent), to, 0, mpi.Slice(got), from, 0); err != nil {
			return err
		}
		if !slices.Equal(got, slices.Repeat([]int{from + 1}, count)) {
			return fmt.Errorf("the data from rank %d is wrong", from)
		}
		if btl := world.Transport(to); btl != "shm" {
			return fmt.Errorf("rank %d is reached by %q", to, btl)
		}
	}
	return nil
}

func TestUnauthenticatedClientsDisturbNothing(t *testing.T) {
	// The silent client stays connected through Finalize, which must not wait for it.
	var silent *net.UnixConn
	job := testjob.Job{Ranks: 4, Params: []string{"btl=shm"}, Timeout: 50 * time.Second}
	result := job.Launch(t, func() {
		mpi.Main(func(world *mpi.Comm) (err error) {
			if silent, err = dialOwnRank(); err != nil {
				return err
			}
			for rank := range world.Size() {
				err = errors.Join(err, expectDropped(wrongSecret(rank, world.Rank()), true))
			}
			for _, garbage := range []string{"?", strings.Repeat("\xff", 36), strings.Repeat("garbage ", 1000)} {
				err = errors.Join(err, expectDropped([]byte(garbage), false), expectDropped([]byte(garbage), true))
			}
			if err != nil {
				return err
			}
			return tradeWithEveryRank(world)
		})
		runtime.KeepAlive(silent)
	})
	if result.Status != 0 || result.Stderr != "" {
		t.Errorf("the job exited with %d and said:\n%s%s", result.Status, result.Stdout, result.Stderr)
	}
}

func TestSegmentIsOpenToItsUserAlone(t *testing.T) {
	segment, err := shmem.Create(shmem.RingBytes(0, 0))
	if err != nil {
		t.Fatal(err)
	}
	defer segment.Close()
	info, err := segment.File.Stat()
	if err != nil {
		t.Fatal(err)
	}
	if mode := info.Mode().Perm(); mode != 0o600 {
		t.Errorf("the segment's mode is %#o, want 0600", mode)
	}
}
