// Package address reads metrics_address, for the ranks that listen there and for
// the launcher that lists them.
package address

import (
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"
)

// Address is where a node's first rank serves its metrics. The zero Address is off.
type Address struct {
	Host string
	Port int
}

// Parse reads "host:port", a bare port on loopback, or "" for off.
func Parse(text string) (Address, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return Address{}, nil
	}
	if !strings.Contains(text, ":") {
		text = "127.0.0.1:" + text
	}
	host, portText, splitErr := net.SplitHostPort(text)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if splitErr != nil || portErr != nil || port == 0 {
		return Address{}, fmt.Errorf("it is neither host:port nor a port from 1 to %d", math.MaxUint16)
	}
	return Address{host, int(port)}, nil
}

// On reports whether anything is served.
func (a Address) On() bool { return a.Port != 0 }

// Of returns the address of the rank with that number on its node.
func (a Address) Of(localRank int) (Address, error) {
	if a.Port += localRank; a.Port > math.MaxUint16 {
		return Address{}, fmt.Errorf("it gives local rank %d the port %d, above %d", localRank, a.Port, math.MaxUint16)
	}
	return a, nil
}

func (a Address) String() string { return net.JoinHostPort(a.Host, strconv.Itoa(a.Port)) }
