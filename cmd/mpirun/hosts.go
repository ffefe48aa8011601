package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
)

const nameTheMachines = "name the job's machines with --host or --hostfile"

// host is an item of --host, or a line of a host file.
type host struct {
	name            string
	user, port      string // for ssh
	slots, maxSlots int    // 0 if not given
	allCores        bool   // HOST:*
	source          string
}

func addHosts(c *commandLine, values []string) error {
	for item := range strings.SplitSeq(values[0], ",") {
		h, err := parseHost(strings.TrimSpace(item))
		if err != nil {
			return err
		}
		if !h.allCores {
			h.slots = cmp.Or(h.slots, 1)
		}
		c.current().hosts = append(c.current().hosts, h)
	}
	return nil
}

// parseHost reads [USER@]HOST[:SLOTS].
func parseHost(text string) (h host, err error) {
	at := strings.LastIndex(text, "@")
	h.user, h.name = text[:max(at, 0)], text[at+1:]
	if name, slots, err := net.SplitHostPort(h.name); err == nil {
		h.name, h.allCores = name, slots == "*" || slots == "auto"
		if !h.allCores {
			if h.slots, err = parseSlots(slots); err != nil {
				return h, err
			}
		}
	}
	if h.name = strings.Trim(h.name, "[]"); h.name == "" {
		err = fmt.Errorf("%q names no host", text)
	}
	return h, err
}

func addHostFile(c *commandLine, values []string) error {
	lines, err := readLines(values[0], hostComment)
	if err != nil {
		return err
	}
	var hosts []host
	for _, line := range lines {
		h, err := parseHostLine(line.text)
		if err != nil {
			return fmt.Errorf("%s: %w", line.source, err)
		}
		h.source = line.source + ": "
		hosts = append(hosts, h)
	}
	c.layout.hosts = slices.Concat(c.layout.hosts, hosts)
	return nil
}

// parseHostLine reads Open MPI's form, HOST slots=N max_slots=N, and MPICH's, HOST:N.
func parseHostLine(line string) (host, error) {
	words := strings.Fields(strings.ReplaceAll(line, "=", " "))
	if len(words)%2 == 0 {
		return host{}, fmt.Errorf("want HOST [slots=N] [max_slots=N], not %.80q", line)
	}
	h, err := parseHost(words[0])
	for i := 1; i < len(words) && err == nil; i += 2 {
		switch strings.ReplaceAll(strings.ToLower(words[i]), "-", "_") {
		case "slots", "cpu", "count":
			h.slots, err = parseSlots(words[i+1])
		case "max_slots", "slots_max":
			h.maxSlots, err = parseSlots(words[i+1])
		case "port":
			h.port = words[i+1]
		case "user", "username", "user_name":
			h.user = words[i+1]
		default:
			err = fmt.Errorf("want slots=N or max_slots=N, not %.40q", words[i])
		}
	}
	return h, err
}

// namedHosts returns the job's hosts. --host picks from a host file, whose other
// hosts then do not matter.
func namedHosts(l layout, programs []program) (hosts []host) {
	for _, p := range programs {
		hosts = append(hosts, p.hosts...)
	}
	if hosts == nil {
		return l.hosts
	}
	return hosts
}

// countSlots adds up the slots of hosts that must all be this machine. It returns 0 for
// what they leave open. As in Open MPI, a host that is listed again has a slot a line.
func countSlots(hosts []host, cores int) (slots, most int, err error) {
	for _, h := range hosts {
		if err := h.checkLocal(); err != nil {
			return 0, 0, err
		}
		most += h.maxSlots
		if given := cmp.Or(h.slots, h.maxSlots); h.allCores {
			slots += cores
		} else if given > 0 || len(hosts) > 1 {
			slots += max(given, 1)
		}
	}
	return slots, most, nil
}

func (h host) checkLocal() error {
	if !isThisMachine(h.name) {
		return fmt.Errorf("%s%.80q is another host, which only --host and --hostfile may name", h.source, h.name)
	}
	return nil
}

// isThisMachine asks no name server, so that a refusal is immediate. Like Open MPI,
// it compares names without their domains.
func isThisMachine(name string) bool {
	if address, err := netip.ParseAddr(name); err == nil {
		return isOwnAddress(address)
	}
	own, _ := os.Hostname()
	short, _, _ := strings.Cut(strings.ToLower(name), ".")
	ownShort, _, _ := strings.Cut(strings.ToLower(own), ".")
	if short == "localhost" || short == ownShort || short == "+n0" {
		return true
	}
	hostsFile := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.ErrUnsupported
	}}
	addresses, _ := hostsFile.LookupNetIP(context.Background(), "ip", name)
	return slices.ContainsFunc(addresses, isOwnAddress)
}

func isOwnAddress(address netip.Addr) bool {
	if address.Unmap().IsLoopback() {
		return true
	}
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(address.AsSlice())
	})
}
