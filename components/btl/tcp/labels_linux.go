package tcp

import (
	"encoding/binary"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// addressLabels returns the labels, such as eth1:1, of this host's addresses. Only
// IPv4 has them, and package net leaves them out.
func addressLabels() (map[deviceAddress]string, error) {
	dump, err := syscall.NetlinkRIB(unix.RTM_GETADDR, unix.AF_INET)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseNetlinkMessage(dump)
	if err != nil {
		return nil, err
	}
	labels := map[deviceAddress]string{}
	for _, m := range messages {
		var header unix.IfAddrmsg
		if _, err := binary.Decode(m.Data, binary.NativeEndian, &header); err != nil || m.Header.Type != unix.RTM_NEWADDR {
			continue
		}
		attributes, err := syscall.ParseNetlinkRouteAttr(&m)
		if err != nil {
			return nil, err
		}
		var ip netip.Addr
		var label string
		for _, a := range attributes {
			switch a.Attr.Type {
			case unix.IFA_LOCAL:
				ip, _ = netip.AddrFromSlice(a.Value)
			case unix.IFA_LABEL:
				label = unix.ByteSliceToString(a.Value)
			}
		}
		labels[deviceAddress{int(header.Index), netip.PrefixFrom(ip, int(header.Prefixlen))}] = label
	}
	return labels, nil
}
