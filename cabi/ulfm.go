//go:build linux && cgo

package cabi

import (
	"cmp"
	"slices"
)

// ULFM's calls.

func (c *communicator) failedGroup(failed []int, result *handle) error {
	all, dead := slices.Concat(worldRanks(c.Group()), worldRanks(c.RemoteGroup())), []int{}
	for _, rank := range failed {
		dead = append(dead, all[rank])
	}
	*result = handle(newGroup(dead).object.handle)
	return nil
}

func (c *communicator) acknowledged() []int {
	n := c.AckFailed(0) // first, since the list only grows
	return c.Failed()[:n]
}

func (c *communicator) ackFailed(n int, acknowledged *int32) error {
	if n < 0 {
		return fail(errArg, "the number to acknowledge, %d, is negative", n)
	}
	*acknowledged = int32(c.AckFailed(n))
	return nil
}

func (c *communicator) agree(flag *int32) error {
	agreed, err := c.Agree(int(*flag))
	*flag = int32(agreed)
	return err
}

func (c *communicator) iagree(flag *int32, h *requestHandle) error {
	agreed := int(*flag)
	return h.startWith(c.owner, c.Iagree(&agreed), &hooks{finish: func(err error) error {
		*flag = int32(agreed)
		return err
	}})
}

func (c *communicator) ishrink(result *handle, h *requestHandle) error {
	made, operation := c.Ishrink()
	*result = commNull
	return h.startWith(c.owner, operation, &hooks{finish: func(err error) error {
		if err == nil {
			// The application may have freed c, and then the world gives the handler.
			cmp.Or(comms.find(c.owner.handle), comms.find(commWorld)).derive(result, made)
		}
		return err
	}})
}
