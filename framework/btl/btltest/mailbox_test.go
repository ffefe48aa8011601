package btltest

import (
	"bytes"
	"errors"
	"os"
	"sync"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/params"
)

// flaw is the one way in which a mailbox breaks the contract.
type flaw string

const (
	reorders         flaw = "reorders"
	drops            flaw = "drops a frame"
	duplicates       flaw = "duplicates a frame"
	cutsHeader       flaw = "cuts the header"
	cutsLongest      flaw = "cuts the longest payload"
	keepsPayload     flaw = "keeps the payload's memory"
	namesWrongPeer   flaw = "names the wrong peer"
	forgetsReceiver  flaw = "does not wake the receiver"
	forgetsSender    flaw = "does not wake the sender"
	neverIdles       flaw = "always reports work"
	deliversFromSend flaw = "delivers from Send"
	reachesOneWay    flaw = "reaches one way"
	ignoresOffset    flaw = "ignores the offset of Get"
	leaksGoroutine   flaw = "leaks a goroutine"
	leaksFile        flaw = "leaks a file"
)

const (
	mailboxLetters = 64
	mailboxPayload = 5000
)

type letter struct {
	from    int
	header  btl.Header
	payload []byte
}

// office is what a job's mailboxes share. Its lock covers their letters.
type office struct {
	sync.Mutex
	boxes   map[int]*mailbox
	exposed [][]byte
}

// mailbox is a small btl for goroutine ranks.
type mailbox struct {
	flawParam *params.Param[string]
	flaw      flaw
	env       *framework.Env
	receiver  btl.Receiver
	office    *office
	letters   []letter
	refused   []*mailbox
}

var withMailbox = mpi.WithComponents(btl.New("mailbox", func() btl.Component { return new(mailbox) }))

// litter is told how to clear up what a mailbox leaks.
var litter func(cleanup func())

func (m *mailbox) RegisterParams(r *params.Registrar) {
	m.flawParam = r.String(params.Spec{Name: "flaw", Help: "How to break the contract."}, "")
}

func (m *mailbox) Init(env *framework.Env, r btl.Receiver) (*btl.Module, error) {
	m.flaw = flaw(m.flawParam.Get())
	m.env, m.receiver, m.office = env, r, framework.Shared[office](env)
	if m.office == nil {
		return nil, errors.ErrUnsupported
	}
	m.office.Lock()
	defer m.office.Unlock()
	if m.office.boxes == nil {
		m.office.boxes = map[int]*mailbox{}
	}
	m.office.boxes[env.Rank()] = m
	switch m.flaw {
	case leaksGoroutine:
		done := make(chan struct{})
		go func() { <-done }()
		litter(func() { close(done) })
	case leaksFile:
		file, err := os.Open(os.DevNull)
		if err != nil {
			return nil, err
		}
		litter(func() { file.Close() })
	}
	env.AddPoller(framework.Poller{Poll: m.poll})
	return &btl.Module{
		MaxPayload: mailboxPayload, EagerLimit: 1000, Memory: m,
		Reaches: m.reaches,
		Connect: func(peer int) (btl.Endpoint, error) { return &slot{from: m, to: peer}, nil },
	}, nil
}

func (m *mailbox) reaches(peer int) bool {
	switch m.flaw {
	case reachesOneWay:
		return peer > m.env.Rank()
	case keepsPayload: // between two ranks, the race detector would stop the test first
		return peer == m.env.Rank()
	}
	return true
}

func (m *mailbox) poll() bool {
	m.office.Lock()
	letters, refused := m.letters, m.refused
	m.letters, m.refused = nil, nil
	m.office.Unlock()
	for _, l := range letters {
		m.receiver.Deliver(l.from, &l.header, l.payload)
	}
	for _, sender := range refused {
		if m.flaw != forgetsSender {
			sender.env.Wake()
		}
	}
	return len(letters) > 0 || m.flaw == neverIdles
}

type slot struct {
	from  *mailbox
	to    int
	count int
	held  letter
}

func (s *slot) Send(header *btl.Header, payload []byte, _ bool) bool {
	m := s.from
	if m.flaw == deliversFromSend {
		m.poll()
	}
	m.office.Lock()
	defer m.office.Unlock()
	to := m.office.boxes[s.to]
	if len(to.letters) >= mailboxLetters {
		to.refused = append(to.refused, m)
		return false
	}
	s.count++
	to.letters = append(to.letters, s.spoil(letter{m.env.Rank(), *header, payload})...)
	if m.flaw != forgetsReceiver {
		to.env.Wake()
	}
	return true
}

func (s *slot) spoil(l letter) []letter {
	flaw := s.from.flaw
	if flaw != keepsPayload {
		l.payload = bytes.Clone(l.payload)
	}
	switch {
	case flaw == reorders && s.count == 70:
		s.held = l
		return nil
	case flaw == reorders && s.count == 71:
		return []letter{l, s.held}
	case flaw == drops && s.count == 70:
		return nil
	case flaw == duplicates && s.count == 70:
		return []letter{l, l}
	case flaw == cutsHeader:
		l.header[3] &^= 1 << 63
	case flaw == cutsLongest:
		l.payload = l.payload[:min(len(l.payload), mailboxPayload-1)]
	case flaw == namesWrongPeer:
		l.from = s.to
	}
	return []letter{l}
}

func (m *mailbox) Expose(_ int, mem []byte) btl.Handle {
	m.office.Lock()
	defer m.office.Unlock()
	m.office.exposed = append(m.office.exposed, mem)
	return btl.Handle(len(m.office.exposed))
}

func (m *mailbox) Withdraw(h btl.Handle) {
	m.office.Lock()
	defer m.office.Unlock()
	m.office.exposed[h-1] = nil
}

func (m *mailbox) Get(_ int, dst []byte, from btl.Handle, offset int) error {
	m.office.Lock()
	defer m.office.Unlock()
	if m.flaw == ignoresOffset {
		offset = 0
	}
	copy(dst, m.office.exposed[from-1][offset:])
	return nil
}

func (m *mailbox) Put(_ int, to btl.Handle, offset int, src []byte) error {
	m.office.Lock()
	defer m.office.Unlock()
	copy(m.office.exposed[to-1][offset:], src)
	return nil
}
