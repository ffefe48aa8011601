// Package job tells a rank about its job: who its peers are, where they run,
// and what they have published.
package job

import (
	"encoding/json"
	"fmt"
	"sync"
	"time"
)

// Launcher is the part of a boot.Job that exchanges values. A value can be read
// after the barrier that follows its Put.
type Launcher interface {
	Rank() int
	Size() int
	Put(key string, value []byte) error
	Barrier(timeout time.Duration) error
	Get(key string) (value []byte, found bool, err error)
}

// Job is one rank's view of its job.
type Job struct {
	Rank, Size           int
	LocalRank, LocalSize int
	// Crowded means that this node's ranks outnumber their cores.
	Crowded bool
	// Secret is the same random bytes on every rank.
	Secret []byte

	launcher Launcher
	process  *Process
	timeout  time.Duration
	runs     []run
	node     int

	mu        sync.Mutex
	own       card
	cards     map[int]card
	exchanges int // of cards
}

// Join meets the other ranks. Process is nil unless this process holds them all.
func Join(launcher Launcher, process *Process, timeout time.Duration) (*Job, error) {
	j := &Job{
		Rank: launcher.Rank(), Size: launcher.Size(),
		launcher: launcher, process: process, timeout: timeout, own: card{}, cards: map[int]card{},
	}
	c, err := j.shareCensus()
	if err != nil {
		return nil, err
	}
	j.settle(c)
	return j, nil
}

func (j *Job) putAndMeet(key string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := j.launcher.Put(key, encoded); err != nil {
		return err
	}
	return j.launcher.Barrier(j.timeout)
}

func get[T any](launcher Launcher, key string, value *T) error {
	encoded, found, err := launcher.Get(key)
	if err != nil {
		return err
	}
	if !found {
		return fmt.Errorf("the launcher has no %s: is every rank a Mica program?", key)
	}
	return json.Unmarshal(encoded, value)
}
