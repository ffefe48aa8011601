package tcp

import "golang.org/x/sys/unix"

// readiness finds the links that have input, at a cost that does not grow with
// the idle ones.
type readiness struct {
	epoll   int
	covered map[socket]*link // nil until epoll is open
	events  []unix.EpollEvent
	found   []*link
}

// cover adds those of links that are new.
func (r *readiness) cover(links []*link) error {
	if r.covered == nil {
		epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
		if err != nil {
			return err
		}
		r.epoll, r.covered, r.events = epoll, map[socket]*link{}, make([]unix.EpollEvent, 64)
	}
	for _, l := range links {
		if r.covered[l.socket] != nil {
			continue
		}
		event := unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(l.socket)}
		if err := unix.EpollCtl(r.epoll, unix.EPOLL_CTL_ADD, int(l.socket), &event); err != nil {
			return err
		}
		r.covered[l.socket] = l
	}
	return nil
}

func (r *readiness) forget(l *link) {
	if r.covered[l.socket] != nil {
		_ = unix.EpollCtl(r.epoll, unix.EPOLL_CTL_DEL, int(l.socket), nil) // cannot fail for a member
		delete(r.covered, l.socket)
	}
}

// ready returns a slice that is valid until the next call.
func (r *readiness) ready() []*link {
	r.found = r.found[:0]
	if r.covered != nil {
		for _, event := range epollNow(r.epoll, r.events) {
			r.found = append(r.found, r.covered[socket(event.Fd)])
		}
	}
	return r.found
}

func (r *readiness) close() {
	if r.covered != nil {
		_ = unix.Close(r.epoll)
		r.covered = nil
	}
}
