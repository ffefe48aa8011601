// Package pmi is mpirun's side of PMI-1, with the extensions that package pmiwire names.
package pmi

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/mica-mpi/mica/framework/boot/pmiwire"
)

const serverKVSName = "mica"

// The maxima that other launchers announce too. Each counts a terminator.
const (
	maxKeyBytes   = 64
	maxValueBytes = 1024
)

// Status is how far a rank has come, as its requests show.
type Status struct {
	Initialized bool
	InBarrier   bool
	Finalized   bool
	Aborted     bool
	AbortCode   int
	// Survives means that the rank has said that the job outlives deaths.
	Survives bool
	// Lost is the first peer that the rank saw die, or -1.
	Lost int
	// LostAt is when it saw that, if it has said.
	LostAt time.Time
}

// Server is the launcher's side for one job on one machine. It is as strict as
// the strictest launcher, so that what works here works everywhere: a value is
// visible only after a barrier, a key is put once, and a long put is refused.
// It judges nobody: its owner reads Status and decides when the job has failed.
type Server struct {
	reportFD int
	changed  chan struct{}

	mu      sync.Mutex
	status  []Status
	waiting []io.Writer // the ranks in the barrier
	staged  map[string]string
	visible map[string]string
}

// NewServer returns a server for size ranks, each of which holds its report
// socket as the descriptor reportFD.
func NewServer(size, reportFD int) *Server {
	return &Server{
		reportFD: reportFD,
		changed:  make(chan struct{}, 1),
		status:   slices.Repeat([]Status{{Lost: -1}}, size),
		staged:   map[string]string{},
		visible:  map[string]string{"PMI_process_mapping": fmt.Sprintf("(vector,(0,1,%d))", size)},
	}
}

// Status returns the status of every rank.
func (s *Server) Status() []Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.status)
}

// Changed has a value to receive whenever Status has changed since the last one.
func (s *Server) Changed() <-chan struct{} { return s.changed }

// Serve answers one rank until it finalizes or a read fails. The caller then
// closes conn.
func (s *Server) Serve(rank int, conn io.ReadWriter) {
	requests := pmiwire.NewReader(conn)
	for {
		request, lineBytes, err := requests.Next()
		if err != nil && !errors.Is(err, pmiwire.ErrMalformed) {
			return
		}
		reply, recipients, finalized := s.handle(rank, conn, request, lineBytes)
		for _, w := range recipients {
			// A rank that is gone may have left an abort still to be read.
			_, _ = io.WriteString(w, reply+"\n")
		}
		if finalized {
			return
		}
	}
}

// handle applies a request, and returns the reply and who is to get it.
func (s *Server) handle(rank int, conn io.Writer, request pmiwire.Message, lineBytes int) (reply string, to []io.Writer, finalized bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := &s.status[rank]
	before := *status
	switch command := request["cmd"]; {
	case command == "abort":
		status.abort(request)
	case command == pmiwire.SurviveCommand:
		status.Survives = true
	case command == pmiwire.LostCommand:
		if peer, err := request.Integer("rank"); err == nil && status.Lost < 0 && peer >= 0 && peer < len(s.status) {
			status.Lost = peer
			if at, err := strconv.ParseInt(request["time"], 10, 64); err == nil {
				status.LostAt = time.Unix(0, at)
			}
		}
	case command == "barrier_in" && status.Initialized && !status.InBarrier:
		reply, to = "cmd=barrier_out rc=0", s.enterBarrier(status, conn)
	default:
		reply, to = s.answer(status, request, lineBytes), []io.Writer{conn}
	}
	if *status != before {
		select {
		case s.changed <- struct{}{}:
		default:
		}
	}
	return reply, to, status.Finalized
}

func (status *Status) abort(request pmiwire.Message) {
	if status.Aborted {
		return
	}
	status.Aborted, status.AbortCode = true, 1
	if code, err := request.Integer("exitcode"); err == nil {
		status.AbortCode = code
	}
}

// enterBarrier returns the ranks that this entry releases: none, or all.
func (s *Server) enterBarrier(status *Status, conn io.Writer) (released []io.Writer) {
	status.InBarrier = true
	if s.waiting = append(s.waiting, conn); len(s.waiting) < len(s.status) {
		return nil
	}
	maps.Copy(s.visible, s.staged)
	clear(s.staged)
	for i := range s.status {
		s.status[i].InBarrier = false
	}
	released, s.waiting = s.waiting, nil
	return released
}

// replyCommands names the reply to each request that has one.
var replyCommands = map[string]string{
	"init":              "response_to_init",
	"get_maxes":         "maxes",
	"get_appnum":        "appnum",
	"get_universe_size": "universe_size",
	"get_my_kvsname":    "my_kvsname",
	"put":               "put_result",
	"get":               "get_result",
	"barrier_in":        "barrier_out",
	"finalize":          "finalize_ack",
}

// A refusal is the msg field of a failed reply, so it holds no spaces.
type refusal string

func (s *Server) answer(status *Status, request pmiwire.Message, lineBytes int) string {
	command, known := replyCommands[request["cmd"]]
	if !known {
		return "cmd=error rc=1 msg=unknown_or_malformed_request"
	}
	fields, refused := s.perform(status, request, lineBytes)
	if refused != "" {
		return fmt.Sprintf("cmd=%s rc=1 msg=%s", command, refused)
	}
	return fmt.Sprintf("cmd=%s rc=0%s", command, fields)
}

func (s *Server) perform(status *Status, request pmiwire.Message, lineBytes int) (fields string, refused refusal) {
	switch command := request["cmd"]; {
	case command == "init":
		return s.initialize(status, request)
	case !status.Initialized:
		return "", "init_comes_first"
	case status.InBarrier:
		return "", "still_in_a_barrier"
	case command == "get_maxes":
		fields = fmt.Sprintf(" kvsname_max=%d keylen_max=%d vallen_max=%d", pmiwire.MaxKVSNameBytes, maxKeyBytes, maxValueBytes)
	case command == "get_appnum":
		fields = " appnum=0"
	case command == "get_universe_size":
		fields = fmt.Sprintf(" size=%d", len(s.status))
	case command == "get_my_kvsname":
		fields = " kvsname=" + serverKVSName
	case command == "finalize":
		status.Finalized = true
	case request["kvsname"] != serverKVSName:
		return "", "unknown_kvsname"
	case command == "put":
		return "", s.put(request["key"], request["value"], lineBytes)
	case command == "get":
		value, found := s.visible[request["key"]]
		if !found {
			return "", "key_not_found"
		}
		fields = " value=" + value
	}
	return fields, ""
}

func (s *Server) initialize(status *Status, request pmiwire.Message) (fields string, refused refusal) {
	switch {
	case status.Initialized:
		return "", "an_earlier_program_has_used_this_connection"
	case request["pmi_version"] != "1":
		return "", "only_pmi_version_1_is_served"
	}
	status.Initialized = true
	return fmt.Sprintf(" pmi_version=1 pmi_subversion=1 %s=%d %s=1", pmiwire.ReportFDField, s.reportFD, pmiwire.SurviveCommand), ""
}

func (s *Server) put(key, value string, lineBytes int) refusal {
	_, staged := s.staged[key]
	_, visible := s.visible[key]
	switch {
	case lineBytes > pmiwire.MaxPutBytes:
		return "line_too_long"
	case key == "" || len(key) >= maxKeyBytes:
		return "key_empty_or_too_long"
	case staged || visible:
		return "duplicate_key"
	}
	s.staged[key] = value
	return ""
}
