//go:build linux

package jobs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func limitDescriptors(limit uint64) {
	must(0, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: limit, Max: limit}))
}

// useDescriptors takes all of 100 but left, and returns what gives them back.
func useDescriptors(left int) (release func()) {
	limitDescriptors(100)
	var taken []int
	for fd, err := unix.Dup(0); err == nil; fd, err = unix.Dup(0) {
		taken = append(taken, fd)
	}
	closeAll := func(fds []int) {
		for _, fd := range fds {
			unix.Close(fd)
		}
	}
	closeAll(taken[:left])
	return func() { closeAll(taken[left:]) }
}

func mappingLimit() int {
	return must(strconv.Atoi(strings.TrimSpace(string(must(os.ReadFile("/proc/sys/vm/max_map_count"))))))
}

func skipUnlessMappingsCanRunOut(t *testing.T) {
	if mappingLimit() > 1<<17 || testjob.Race {
		t.Skip("the limit on mappings is too high to reach quickly, or the race detector needs them")
	}
}

// useMappings takes all but about left, and returns what gives them back.
func useMappings(left int) (release func()) {
	pages := mappingLimit() - strings.Count(string(must(os.ReadFile("/proc/self/maps"))), "\n") - left
	size := os.Getpagesize()
	memory := must(unix.Mmap(-1, 0, pages*size, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON))
	for page := 1; page < pages; page += 2 {
		must(0, unix.Mprotect(memory[page*size:][:size], unix.PROT_READ))
	}
	time.Sleep(time.Second) // for which package shmem may trust an earlier count
	return func() { must(0, unix.Munmap(memory)) }
}

// Of 8 ranks, these two have not yet connected when the body starts.
const shortRank, otherRank = 3, 6

// firstContact has sender send to the other of the two, once shortRank has used
// something up. The two meet in files, so as to make no other connection.
func firstContact(c *mpi.Comm, sender int, useUp func()) (err error) {
	signal := func(name string) { must(0, os.Mkdir(filepath.Join(os.Getenv("MEET"), name), 0o700)) }
	await := func(name string) {
		for unix.Access(filepath.Join(os.Getenv("MEET"), name), unix.F_OK) != nil {
			time.Sleep(5 * time.Millisecond)
		}
	}
	signal("started " + strconv.Itoa(c.Rank()))
	if c.Rank() == shortRank {
		for rank := range c.Size() {
			await("started " + strconv.Itoa(rank))
		}
		// A connection that lost to its twin may yet close, and free a descriptor.
		for open := 0; open != countSockets(); time.Sleep(200 * time.Millisecond) {
			open = countSockets()
		}
		useUp()
		signal("short")
	}
	await("short")

	receiver, got := shortRank+otherRank-sender, 0
	switch c.Rank() {
	case sender:
		err = c.Ssend(mpi.Slice([]int{42}), receiver, 0)
		signal("done")
	case receiver:
		// Naming the source would connect from this end too.
		request := c.Irecv(mpi.Ptr(&got), mpi.AnySource, 0)
		go func() {
			await("done")
			_ = request.Cancel() // the Wait below tells what came of it
		}()
		_, err = request.Wait()
		if await("done"); err == nil && got != 42 {
			time.Sleep(time.Minute) // the sender is about to end the job
		}
	default:
		await("done")
	}
	return err
}

func TestShortagesAreOutlastedOrExplained(t *testing.T) {
	const descriptors, mappings = "rank 3 is out of file descriptors, of which ulimit -n allows 100", "rank 3 is out of mappings"
	for name, tc := range map[string]struct {
		btl     string
		sender  int
		useUp   func(left int) func()
		left    int
		brief   bool
		want    string // in the error, or "" for success
		warning string
	}{
		"shm_dials":          {btl: "shm", sender: shortRank, useUp: useDescriptors, want: descriptors},
		"shm_dials_one_left": {btl: "shm", sender: shortRank, useUp: useDescriptors, left: 1, want: descriptors},
		"shm_accepts":        {btl: "shm", sender: otherRank, useUp: useDescriptors, want: descriptors},
		"shm_takes_a_ring":   {btl: "shm", sender: otherRank, useUp: useDescriptors, left: 1, want: descriptors},
		"tcp_dials":          {btl: "tcp", sender: shortRank, useUp: useDescriptors, want: descriptors},
		"tcp_accepts":        {btl: "tcp", sender: otherRank, useUp: useDescriptors, want: descriptors},
		"both_dial":          {sender: shortRank, useUp: useDescriptors, want: descriptors},
		"shm_makes_a_ring":   {btl: "shm", sender: shortRank, useUp: useMappings, left: 100, want: mappings},
		"shm_maps_a_ring":    {btl: "shm", sender: otherRank, useUp: useMappings, left: 100, want: mappings},

		"tcp_dials_with_the_last":   {btl: "tcp", sender: shortRank, useUp: useDescriptors, left: 1},
		"tcp_accepts_with_the_last": {btl: "tcp", sender: otherRank, useUp: useDescriptors, left: 1},
		"tcp_stands_in_for_shm":     {sender: otherRank, useUp: useMappings, left: 400, warning: mappings},
		"briefly_both_dial":         {sender: shortRank, useUp: useDescriptors, brief: true},
		"briefly_shm_accepts":       {sender: otherRank, useUp: useDescriptors, brief: true},
		"briefly_shm_takes_a_ring":  {sender: otherRank, useUp: useDescriptors, left: 1, brief: true},
		"briefly_tcp_accepts":       {btl: "tcp", sender: otherRank, useUp: useDescriptors, brief: true},
	} {
		t.Run(name, func(t *testing.T) {
			if t.Parallel(); tc.left >= 100 {
				skipUnlessMappingsCanRunOut(t)
			}
			job := testjob.Job{Ranks: 8, Params: []string{"btl=" + tc.btl}, Timeout: time.Minute}
			if tc.want != "" {
				job.Params = append(job.Params, "btl_shm_connect_timeout=100ms", "btl_tcp_peer_timeout=100ms")
			}
			if !testjob.IsRank() {
				job.Env = []string{"MEET=" + t.TempDir()}
			}
			result := job.Launch(t, func() {
				mpi.Main(func(c *mpi.Comm) error {
					release := func() {}
					err := firstContact(c, tc.sender, func() {
						if giveBack := tc.useUp(tc.left); tc.brief {
							time.AfterFunc(300*time.Millisecond, giveBack)
						} else {
							release = giveBack
						}
					})
					if err == nil {
						release()
					}
					return err
				})
			})
			if tc.want == "" {
				wantOutput(t, result, 0, tc.warning)
				return
			}
			if strings.Contains(result.Stderr, "failed (") || strings.Contains(result.Stderr, "fatal error") {
				t.Error("a rank died, or was taken for dead")
			}
			wantOutput(t, result, 1, tc.want)
		})
	}
}

// mappedSum is an Allreduce large enough that coll/sm maps its segment.
func mappedSum(c *mpi.Comm, mine int) (int, error) {
	data := make([]int, 200)
	data[0] = mine
	err := c.Allreduce(mpi.InPlace, mpi.Slice(data), mpi.Sum)
	return data[0], err
}

func TestForgottenCommunicatorsLeaveMappingsForTheRest(t *testing.T) {
	skipUnlessMappingsCanRunOut(t)
	const served = 100
	for _, short := range []int{0, 2} {
		t.Run(strconv.Itoa(short), func(t *testing.T) {
			t.Parallel()
			result := testjob.Run(t, 3, func(c *mpi.Comm) error {
				if c.Rank() == short {
					useMappings(mappingLimit()/4 + served)
				}
				for i := range 3 * served {
					dup, err := c.Dup()
					if err != nil {
						return err
					}
					if sum, err := mappedSum(dup, i+c.Rank()); err != nil || sum != 3*i+3 {
						return fmt.Errorf("communicator %d sums to %d, %w", i, sum, err)
					}
				}
				if n := strings.Count(string(must(os.ReadFile("/proc/self/maps"))), "memfd:mica"); n < served/2 || n > 2*served {
					return fmt.Errorf("rank %d has %d segments, want about %d", c.Rank(), n, served)
				}
				return nil
			})
			if wantOutput(t, result, 0, fmt.Sprintf("rank %d is out of mappings", short), "vm.max_map_count"); strings.Count(result.Stderr, "\n") != 1 {
				t.Errorf("want one warning, got:\n%s", result.Stderr)
			}
		})
	}
}

func TestForgottenCommunicatorsLeaveAddressesForTheHeap(t *testing.T) {
	if testjob.Race {
		t.Skip("the race detector needs more addresses than any limit allows")
	}
	t.Parallel()
	const roomMiB, heapMiB = 768, 128
	result := testjob.Run(t, 8, func(c *mpi.Comm) error {
		if c.Rank() == 1 {
			limit := uint64(mebibytes("VmSize")+roomMiB) << 20
			must(0, unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: limit, Max: limit}))
		}
		for i := range roomMiB / 2 { // each segment takes over 2 MiB
			if sum, err := mappedSum(must(c.Dup()), i); err != nil || sum != 8*i {
				return fmt.Errorf("communicator %d sums to %d, %w", i, sum, err)
			}
		}
		runtime.KeepAlive(make([]byte, heapMiB<<20))
		return nil
	})
	wantOutput(t, result, 0, "rank 1 is out of mappings or memory", "ulimit -v allows")
}

func countSockets() (n int) {
	for _, fd := range must(os.ReadDir("/proc/self/fd")) {
		if target, _ := os.Readlink("/proc/self/fd/" + fd.Name()); strings.HasPrefix(target, "socket:") {
			n++
		}
	}
	return n
}

func TestMemoryOfGoroutineRanksFollowsTheDataInFlight(t *testing.T) {
	if testjob.Race {
		t.Skip("the race detector multiplies memory")
	}
	for name, tc := range map[string]struct {
		ranks     int
		mebibytes float64
		params    []string
	}{
		"default": {1000, 1024, nil},
		"every_pair": {everyPairRanks, 1024 * everyPairRanks / 1000, []string{
			"coll_tuned_use_dynamic_rules=1", "coll_tuned_alltoall_algorithm=pairwise", "btl_tcp_port_min_v4=20000",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			result := testjob.Job{Ranks: 1, Params: tc.params, Timeout: 10 * time.Minute}.Launch(t, func() {
				limitDescriptors(256)
				sockets := countSockets()
				err := mpi.Run(tc.ranks, func(c *mpi.Comm) error {
					send, got, want := make([]int64, c.Size()), make([]int64, c.Size()), make([]int64, c.Size())
					for peer := range send {
						send[peer], want[peer] = int64(c.Rank()*c.Size()+peer), int64(peer*c.Size()+c.Rank())
					}
					if err := c.Alltoall(mpi.Slice(send), mpi.Slice(got)); err != nil || !slices.Equal(got, want) {
						return errors.Join(errors.New("the blocks are wrong"), err)
					}
					if c.Rank() == 0 && countSockets() != sockets {
						return fmt.Errorf("%d sockets were opened", countSockets()-sockets)
					}
					return nil
				})
				must(0, errors.Join(err, below("peak MiB", mebibytes("VmHWM"), tc.mebibytes)))
			})
			if wantOutput(t, result, 0); result.Stderr != "" {
				t.Errorf("the job said:\n%s", result.Stderr)
			}
			t.Log(result.Stdout)
		})
	}
}
