package progress

import "testing"

func TestBackgroundStopsSpinningWhileNoMessageComes(t *testing.T) {
	var b backgroundBudget
	// idlePolls counts them over 1,000 messages, each of which takes gap polls to come.
	idlePolls := func(gap int) (polls int) {
		for range 1000 {
			b.restart()
			for i := 0; i < gap && b.take(); i++ {
				polls++
			}
		}
		return polls
	}
	if polls := idlePolls(10 * backgroundSpins); polls > 100*backgroundSpins {
		t.Errorf("with a slow peer there were %d idle polls", polls)
	}
	if polls := idlePolls(10); polls < 10*(1000-retryEvery) {
		t.Errorf("once the peer is quick again there were only %d idle polls", polls)
	}
}
