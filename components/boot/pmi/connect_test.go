package pmi

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mica-mpi/mica/framework/boot"
)

// launchedWith makes this look like a new process with just these launcher variables.
func launchedWith(t *testing.T, variables string) {
	launcherTaken.Store(false)
	t.Cleanup(func() { launcherTaken.Store(false) })
	for name := range strings.FieldsSeq("PMI_FD PMI_PORT PMI_ID PMI_RANK PMI_SIZE") {
		t.Setenv(name, "")
	}
	for variable := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

func join(timeout time.Duration) (boot.Job, error) {
	return new(component).Join(&boot.Process{Timeout: timeout})
}

func TestADescriptorThatIsNoSocketIsLeftOpen(t *testing.T) {
	file, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	launchedWith(t, fmt.Sprintf("PMI_FD=%d PMI_RANK=0 PMI_SIZE=2", file.Fd()))
	if _, err := join(patience); !strings.Contains(fmt.Sprint(err), "is not a socket") {
		t.Errorf("Join: %v", err)
	}
	if err := file.Close(); err != nil {
		t.Error(err)
	}
}

func TestHydraPortAndSecondConnect(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	replies := map[string]string{
		"cmd=initack pmiid=5":                     "cmd=initack\ncmd=set size=7\ncmd=set rank=5\ncmd=set debug=0",
		"cmd=init pmi_version=1 pmi_subversion=1": "cmd=response_to_init pmi_version=1 pmi_subversion=2 rc=0",
		"cmd=get_my_kvsname":                      "cmd=my_kvsname kvsname=kvs_1_0",
		"cmd=barrier_in":                          "cmd=barrier_out tag=0",
		"cmd=finalize":                            "cmd=finalize_ack",
	}
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			fmt.Fprintln(conn, replies[lines.Text()])
		}
	}()
	launchedWith(t, "PMI_ID=5 PMI_PORT="+listener.Addr().String())
	c, err := join(patience)
	if err != nil {
		t.Fatal(err)
	}
	if c.Rank() != 5 || c.Size() != 7 || os.Getenv("PMI_PORT") != "" {
		t.Errorf("rank %d of %d, PMI_PORT=%q", c.Rank(), c.Size(), os.Getenv("PMI_PORT"))
	}
	c.(boot.DeathRecorder).RecordDeath(2) // Hydra would end the job on seeing it, and this mock would answer out of turn
	if err := c.Barrier(patience); err != nil {
		t.Error(err)
	}
	if err := c.Finalize(); err != nil {
		t.Error(err)
	}
	if _, err := join(patience); !strings.Contains(fmt.Sprint(err), "already joined") {
		t.Errorf("second Join: %v", err)
	}
}

// reservePort returns a socket that is bound and so refuses connections until it listens.
func reservePort(t *testing.T) (socket *os.File, address string) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	socket = os.NewFile(uintptr(fd), "launcher")
	t.Cleanup(func() { socket.Close() })
	if err := syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		t.Fatal(err)
	}
	bound, err := syscall.Getsockname(fd)
	if err != nil {
		t.Fatal(err)
	}
	return socket, fmt.Sprint("127.0.0.1:", bound.(*syscall.SockaddrInet4).Port)
}

func TestAPortThatListensLateIsReached(t *testing.T) {
	for _, timeout := range []time.Duration{0, patience} {
		socket, address := reservePort(t)
		listening := make(chan error)
		time.AfterFunc(30*time.Millisecond, func() { listening <- syscall.Listen(int(socket.Fd()), 1) })
		conn, err := dialUntilListening(address, timeout)
		if err := errors.Join(err, <-listening); err != nil {
			t.Fatal(err)
		}
		conn.Close()
	}
}

func TestAPortThatNeverListensIsNamed(t *testing.T) {
	_, address := reservePort(t)
	launchedWith(t, "PMI_ID=0 PMI_PORT="+address)
	if _, err := join(20 * time.Millisecond); !strings.Contains(fmt.Sprint(err), "PMI_PORT="+address) {
		t.Errorf("Join: %v", err)
	}
	launchedWith(t, "PMI_ID=0 PMI_PORT=127.0.0.1")
	if _, err := join(0); !strings.Contains(fmt.Sprint(err), "missing port") {
		t.Errorf("Join with a malformed address: %v", err)
	}
}
