package tcp

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/errs"
)

// localAddress is one address of this host.
type localAddress struct {
	device string
	prefix netip.Prefix // the address, with its network's length
	label  string       // the address's own name, such as eth1:1, if it has one
}

func (l localAddress) String() string { return cmp.Or(l.label, l.device) + " " + l.prefix.String() }

// needsZone reports whether a has a meaning only together with an interface.
func needsZone(a netip.Addr) bool { return a.Is6() && a.IsLinkLocalUnicast() }

// scope returns a as seen through l's interface.
func (l localAddress) scope(a netip.Addr) netip.Addr {
	if needsZone(a) {
		return a.WithZone(l.device)
	}
	return a
}

var loopback = []localAddress{{device: "lo", prefix: netip.MustParsePrefix("127.0.0.1/8")}}

// interfaceList is the value of if_include or if_exclude.
type interfaceList struct {
	words    []string
	networks []netip.Prefix
}

func parseInterfaceList(text string) (interfaceList, error) {
	var list interfaceList
	for word := range strings.SplitSeq(text, ",") {
		if word = strings.TrimSpace(word); word == "" {
			continue
		}
		list.words = append(list.words, word)
		if a, err := netip.ParseAddr(word); err == nil {
			list.networks = append(list.networks, netip.PrefixFrom(a, a.BitLen()))
		} else if network, err := netip.ParsePrefix(word); err == nil {
			list.networks = append(list.networks, network)
		} else if strings.ContainsAny(word, "/;* \t") {
			return interfaceList{}, fmt.Errorf("%q is neither an interface, such as eth0, nor a network, such as 10.1.0.0/16", word)
		}
	}
	return list, nil
}

func (l interfaceList) empty() bool { return len(l.words) == 0 }

// has takes an interface to stand for all its addresses, and a label for its own.
func (l interfaceList) has(a localAddress) bool {
	return slices.Contains(l.words, a.device) || slices.Contains(l.words, a.label) ||
		slices.ContainsFunc(l.networks, func(n netip.Prefix) bool { return n.Contains(a.prefix.Addr()) })
}

// localAddresses returns the addresses to listen on.
func (s *settings) localAddresses(oneNode bool) ([]localAddress, error) {
	include, exclude := s.include.Get(), s.exclude.Get()
	if !include.empty() && !exclude.empty() {
		return nil, errs.New(errs.ErrArg, "%s (from %s) and %s (from %s) are both set; make one of them empty",
			s.include.Name(), s.include.Source(nil), s.exclude.Name(), s.exclude.Source(nil))
	}
	if oneNode {
		return loopback, nil
	}
	all, err := hostAddresses()
	if err != nil {
		return nil, fmt.Errorf("listing network interfaces: %w", err)
	}
	if chosen := chooseAddresses(all, include, exclude); len(chosen) > 0 {
		return chosen, nil
	}
	list := s.include
	if include.empty() {
		list = s.exclude
	}
	if list.Get().empty() {
		return nil, fmt.Errorf("the job has several nodes, but this host has only the addresses %v", all)
	}
	return nil, errs.New(errs.ErrArg, "%s=%s (from %s) leaves no address to listen on; this host has %v",
		list.Name(), strings.Join(list.Get().words, ","), list.Source(nil), all)
}

// deviceAddress is an address on the interface of that index.
type deviceAddress struct {
	index  int
	prefix netip.Prefix
}

// hostAddresses lists the addresses of the interfaces that are up.
func hostAddresses() ([]localAddress, error) {
	devices, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	labels, err := addressLabels()
	if err != nil {
		return nil, err
	}
	var all []localAddress
	for _, device := range devices {
		if device.Flags&net.FlagUp == 0 {
			continue
		}
		addresses, err := device.Addrs()
		if err != nil {
			return nil, err
		}
		for _, a := range addresses {
			if prefix, err := netip.ParsePrefix(a.String()); err == nil {
				all = append(all, localAddress{device: device.Name, prefix: prefix, label: labels[deviceAddress{device.Index, prefix}]})
			}
		}
	}
	return all, nil
}

func chooseAddresses(all []localAddress, include, exclude interfaceList) []localAddress {
	var routable, linkLocal []localAddress
	for _, a := range all {
		wanted := include.has(a)
		if include.empty() {
			wanted = !a.prefix.Addr().IsLoopback() && !exclude.has(a)
		}
		switch {
		case wanted && needsZone(a.prefix.Addr()):
			linkLocal = append(linkLocal, a)
		case wanted:
			routable = append(routable, a)
		}
	}
	// Every interface has a link-local address, and a peer must try each one
	// through each of its own interfaces, so they are a last resort.
	if len(routable) == 0 {
		return linkLocal
	}
	return routable
}
