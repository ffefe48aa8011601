package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
)

// process is a started rank, with the keeper's ends of its streams.
type process struct {
	pid            int
	stdout, stderr *inlet
	pmi            *pmiSocket
	reports        *os.File
}

// startProcess starts one rank. On failure the keeper exits, which closes
// whatever was opened.
func startProcess(job Job, rank int, fds descriptors) (*process, error) {
	spec := job.Ranks[rank]
	var ours, theirs [4]*os.File
	for i, open := range []func() (ours, theirs *os.File, err error){os.Pipe, os.Pipe, socketPair, socketPair} {
		var err error
		if ours[i], theirs[i], err = open(); err != nil {
			return nil, err
		}
		defer theirs[i].Close()
	}
	cmd := &exec.Cmd{
		Path: spec.Path, Args: spec.Args, Dir: spec.Dir,
		Env:    slices.Concat(os.Environ(), spec.Env, placeVariables(rank, len(job.Ranks), fds.pmi)),
		Stdout: theirs[0], Stderr: theirs[1], ExtraFiles: fds.extraFiles(theirs[2], theirs[3]),
		SysProcAttr: rankAttributes(),
	}
	if job.Streams.MergeStderr {
		cmd.Stderr = cmd.Stdout
	}
	if rank == job.Streams.InputRank {
		cmd.Stdin = os.Stdin
	}
	if err := onCPUs(spec.CPUs, cmd.Start); err != nil {
		return nil, explainStartFailure(err)
	}
	p := &process{cmd.Process.Pid, newInlet(ours[0]), newInlet(ours[1]), &pmiSocket{inlet: inlet{file: ours[2]}}, ours[3]}
	return p, cmd.Process.Release() // reapChildren does the waiting
}

func explainStartFailure(err error) error {
	pathErr, ok := errors.AsType[*fs.PathError](err)
	switch {
	case !ok:
		return err
	case errors.Is(err, syscall.ENOENT): // the file itself was there a moment ago
		return errors.New("its interpreter or loader does not exist")
	case errors.Is(err, syscall.ENOEXEC):
		return errors.New("it is neither a program for this machine nor a script with a #! line")
	default:
		return pathErr.Err
	}
}

// confineGoBuilds has "go run" build in a directory that cleanUp removes, since
// the go command leaves its files behind when it is killed.
func confineGoBuilds(job Job) (cleanUp func()) {
	if !slices.ContainsFunc(job.Ranks, func(r Rank) bool { return filepath.Base(r.Path) == "go" }) {
		return func() {}
	}
	dir, err := os.MkdirTemp(os.Getenv("GOTMPDIR"), "mpirun-go-")
	if err != nil {
		return func() {} // the go command meets the same error, and explains it
	}
	_ = os.Setenv("GOTMPDIR", dir) // a valid name and value
	return func() { _ = os.RemoveAll(dir) }
}

// placeVariables tell a rank, and the scripts around it, where it stands.
func placeVariables(rank, size, pmiFD int) []string {
	variables := []string{fmt.Sprintf("PMI_FD=%d", pmiFD)}
	for _, name := range []string{"PMI_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_NODE_RANK"} {
		variables = append(variables, fmt.Sprintf("%s=%d", name, rank))
	}
	for _, name := range []string{"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_UNIVERSE_SIZE"} {
		variables = append(variables, fmt.Sprintf("%s=%d", name, size))
	}
	return variables
}

// socketPair returns connected sockets, ours pollable and theirs blocking. Only
// the calling goroutine starts processes, so none can inherit them by accident.
func socketPair() (ours, theirs *os.File, err error) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	if err := syscall.SetNonblock(fds[0], true); err != nil {
		return nil, nil, os.NewSyscallError("fcntl", err)
	}
	return os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket"), nil
}

// exit is the end of a child of the keeper: a rank, or an orphan that it adopted.
type exit struct {
	pid    int
	status syscall.WaitStatus
}

// reapChildren reports each child's exit, and closes the channel when none is left.
func reapChildren() <-chan exit {
	exits := make(chan exit)
	go func() {
		defer close(exits)
		for {
			var status syscall.WaitStatus
			pid, err := syscall.Wait4(-1, &status, 0, nil)
			if err == nil {
				exits <- exit{pid, status}
			} else if !errors.Is(err, syscall.EINTR) {
				return
			}
		}
	}()
	return exits
}
