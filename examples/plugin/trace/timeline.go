package trace

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
)

// event is a record of Chrome's trace format. A rank is a process there, and a
// communicator one of its threads.
type event struct {
	Name     string  `json:"name"`
	Category string  `json:"cat,omitempty"`
	Phase    string  `json:"ph"`
	Rank     int     `json:"pid"`
	Track    int64   `json:"tid"`
	Micros   int64   `json:"ts"`
	Duration int64   `json:"dur"`
	ID       string  `json:"id,omitempty"`
	Args     details `json:"args"`
}

type details struct {
	Name     string `json:"name,omitempty"`
	Comm     string `json:"comm,omitempty"`
	Sequence uint64 `json:"sequence,omitempty"`
	Bytes    int    `json:"bytes,omitempty"`
	Error    string `json:"error,omitempty"`
}

const batchEvents = 4096

// timeline is one rank's way into the file that all ranks share.
type timeline struct {
	rank int

	mu     sync.Mutex
	events []event
	pairs  int

	writing sync.Mutex // apart from mu, so that the engine never waits for the disk
	file    *os.File
	err     error
}

// newTimeline empties the file. Every rank does so before any has made a call.
func newTimeline(path string, rank int) (*timeline, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	title := event{Name: "process_name", Phase: "M", Rank: rank, Args: details{Name: fmt.Sprint("rank ", rank)}}
	return &timeline{rank: rank, file: file, events: []event{title}}, nil
}

// add records a call. Those that may overlap others are pairs of asynchronous
// events, since the slices of one thread must nest.
func (t *timeline) add(e event, endMicros int64, overlaps bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e.Rank = t.rank
	if overlaps {
		t.pairs++
		e.Phase, e.ID = "b", fmt.Sprintf("%d.%d", t.rank, t.pairs)
		t.events = append(t.events, e)
		e.Phase, e.Micros = "e", endMicros
	} else {
		e.Phase, e.Duration = "X", endMicros-e.Micros
	}
	t.events = append(t.events, e)
}

func (t *timeline) flushIfFull() { t.flush(batchEvents) }

func (t *timeline) close() error {
	t.flush(1)
	return errors.Join(t.err, t.file.Close())
}

// flush writes the events if there are enough. An error waits for close.
func (t *timeline) flush(enough int) {
	var events []event
	t.mu.Lock()
	if len(t.events) >= enough {
		events, t.events = t.events, nil
	}
	t.mu.Unlock()
	if events != nil {
		t.writing.Lock()
		defer t.writing.Unlock()
		t.err = cmp.Or(t.err, t.extend(events))
	}
}

// extend adds to the file's array under a lock, and leaves it valid JSON each time.
func (t *timeline) extend(events []event) (err error) {
	array, err := json.Marshal(events)
	if err != nil {
		return err
	}
	if err := syscall.Flock(int(t.file.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, syscall.Flock(int(t.file.Fd()), syscall.LOCK_UN)) }()
	end, err := t.file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if end > 0 { // a comma takes the place of "]" and "["
		end, array[0] = end-1, ','
	}
	_, err = t.file.WriteAt(array, end)
	return err
}
