package job

import (
	"fmt"
	"strconv"
)

// card is all that one rank's components have published.
type card map[string][]byte

// cardKey differs for each exchange, since a key may be put only once.
func (j *Job) cardKey(rank int) string {
	return "mica-card-" + strconv.Itoa(rank) + "-" + strconv.Itoa(j.exchanges)
}

// Publish adds a value to this rank's card.
func (j *Job) Publish(key string, value []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.own[key] = append([]byte{}, value...)
}

// Unpublish removes a value from this rank's card.
func (j *Job) Unpublish(key string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.own, key)
}

// ExchangeCards makes what every rank has published available to Lookup.
// It may be repeated until ranks begin to talk.
func (j *Job) ExchangeCards() error {
	j.mu.Lock()
	j.exchanges++
	clear(j.cards)
	key := j.cardKey(j.Rank)
	j.mu.Unlock()
	return j.putAndMeet(key, j.own)
}

// Lookup returns a value from peer's card.
func (j *Job) Lookup(peer int, key string) (value []byte, found bool, err error) {
	if peer < 0 || peer >= j.Size {
		return nil, false, fmt.Errorf("rank %d is outside [0, %d)", peer, j.Size)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	c, cached := j.cards[peer]
	if !cached {
		if err := get(j.launcher, j.cardKey(peer), &c); err != nil {
			return nil, false, err
		}
		j.cards[peer] = c
	}
	value, found = c[key]
	return value, found, nil
}
