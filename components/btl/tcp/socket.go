package tcp

import "golang.org/x/sys/unix"

// socket is the descriptor of a connected, non-blocking socket.
type socket int

const noSocket socket = -1

func (s socket) Close() error { return unix.Close(int(s)) }
