package tcp

import "errors"

// stats fails, since this kernel does not time a connection's sending. The links have no metrics.
func (s socket) stats() (socketStats, error) { return socketStats{}, errors.ErrUnsupported }
