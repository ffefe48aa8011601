package tcp

import (
	"slices"

	"golang.org/x/sys/unix"
)

// readiness finds the links that have input.
type readiness struct {
	covered []*link
	fds     []unix.PollFd // one for each of covered
	found   []*link
}

// cover adds those of links that are new.
func (r *readiness) cover(links []*link) error {
	r.covered, r.fds = slices.Clone(links), r.fds[:0]
	for _, l := range links {
		r.fds = append(r.fds, unix.PollFd{Fd: int32(l.socket), Events: unix.POLLIN})
	}
	return nil
}

func (r *readiness) forget(l *link) {
	if i := slices.Index(r.covered, l); i >= 0 {
		r.covered, r.fds = slices.Delete(r.covered, i, i+1), slices.Delete(r.fds, i, i+1)
	}
}

// ready returns a slice that is valid until the next call.
func (r *readiness) ready() []*link {
	r.found = r.found[:0]
	if n, _ := unix.Poll(r.fds, 0); n > 0 {
		for i, fd := range r.fds {
			if fd.Revents != 0 {
				r.found = append(r.found, r.covered[i])
			}
		}
	}
	return r.found
}

func (r *readiness) close() { r.covered, r.fds = nil, nil }
