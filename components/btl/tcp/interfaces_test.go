package tcp

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/params"
)

var exampleHost = []localAddress{
	{device: "lo", prefix: netip.MustParsePrefix("127.0.0.1/8")},
	{device: "docker0", prefix: netip.MustParsePrefix("172.17.0.1/16")},
	{device: "eth0", prefix: netip.MustParsePrefix("10.1.0.5/16")},
	{device: "eth0", prefix: netip.MustParsePrefix("fd00::5/64")},
	{device: "eth0", prefix: netip.MustParsePrefix("fe80::5/64")},
	{device: "ib0", prefix: netip.MustParsePrefix("fe80::6/64")},
	{device: "eth0", prefix: netip.MustParsePrefix("10.2.0.5/24"), label: "eth0:1"},
}

// configure takes pairs of a relative name and a value.
func configure(t *testing.T, pairs ...string) (*settings, error) {
	t.Helper()
	api := []params.Setting{{Name: "mca_base_param_files", Value: "none"}}
	for pair := range slices.Chunk(pairs, 2) {
		api = append(api, params.Setting{Name: "btl_tcp_" + pair[0], Value: pair[1]})
	}
	set, err := params.Load(params.Sources{API: api})
	if err != nil {
		t.Fatal(err)
	}
	s := new(settings)
	s.RegisterParams(set.For("btl", "tcp"))
	_, err = set.Check()
	return s, err
}

func TestInterfaceLists(t *testing.T) {
	for _, tc := range []struct{ name, value, want string }{
		{"if_include", "", "[docker0 172.17.0.1/16 eth0 10.1.0.5/16 eth0 fd00::5/64 eth0:1 10.2.0.5/24]"},
		{"if_include", "eth0:1", "[eth0:1 10.2.0.5/24]"},
		{"if_include", "eth0:2", "[]"},
		{"if_exclude", "eth0:1", "[docker0 172.17.0.1/16 eth0 10.1.0.5/16 eth0 fd00::5/64]"},
		{"if_exclude", "eth0", "[docker0 172.17.0.1/16]"},
		{"if_include", "eth0", "[eth0 10.1.0.5/16 eth0 fd00::5/64 eth0:1 10.2.0.5/24]"},
		{"if_include", "absent, 10.0.0.0/15", "[eth0 10.1.0.5/16]"},
		{"if_include", "10.1.0.5", "[eth0 10.1.0.5/16]"},
		{"if_include", "fd00::/8,lo", "[lo 127.0.0.1/8 eth0 fd00::5/64]"},
		{"if_include", "ib0", "[ib0 fe80::6/64]"},
		{"if_include", "eth", "[]"},
		{"if_exclude", "docker0", "[eth0 10.1.0.5/16 eth0 fd00::5/64 eth0:1 10.2.0.5/24]"},
		{"if_exclude", "127.0.0.1/8,sppp,0.0.0.0/0", "[eth0 fd00::5/64]"},
	} {
		s, err := configure(t, tc.name, tc.value)
		if got := fmt.Sprint(chooseAddresses(exampleHost, s.include.Get(), s.exclude.Get())); err != nil || got != tc.want {
			t.Errorf("%s=%s chose %s (%v), want %s", tc.name, tc.value, got, err, tc.want)
		}
	}
}

func TestBadInterfaceLists(t *testing.T) {
	for _, tc := range []struct {
		pairs   []string
		oneNode bool
		want    string
	}{
		{[]string{"if_include", "10.0.0.0/33"}, true, `"10.0.0.0/33" is neither`},
		{[]string{"if_exclude", "eth0 eth1"}, true, `"eth0 eth1" is neither`},
		{[]string{"if_exclude", "eth0;eth1"}, true, `"eth0;eth1" is neither`},
		{[]string{"if_exclude", "veth*"}, true, `"veth*" is neither`},
		{[]string{"if_include", "eth0", "if_exclude", "lo"}, true, "both set"},
		{[]string{"if_include", "absent0"}, false, "btl_tcp_if_include=absent0 (from API) leaves no address"},
		{[]string{"if_exclude", "0.0.0.0/0,::/0"}, false, "btl_tcp_if_exclude=0.0.0.0/0,::/0"},
	} {
		s, err := configure(t, tc.pairs...)
		if err == nil {
			_, err = s.localAddresses(tc.oneNode)
		}
		if !errors.Is(err, errs.ErrArg) || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%v gave %v, want ErrArg with %q", tc.pairs, err, tc.want)
		}
	}
}

func TestOneNodeUsesLoopbackWhateverTheList(t *testing.T) {
	for _, pair := range [][]string{{"if_include", "ib0"}, {"if_include", "0.0.0.0/0"}, {"if_exclude", "lo"}} {
		s, _ := configure(t, pair...)
		if got, err := s.localAddresses(true); err != nil || len(got) != 1 || !got[0].prefix.Addr().IsLoopback() {
			t.Errorf("%v gave %v, %v", pair, got, err)
		}
	}
}

func TestPortParams(t *testing.T) {
	for want, pairs := range map[portRange][]string{
		anyPort:      nil,
		{5000, 10}:   {"port_min_v4", "5000", "port_range_v4", "10"},
		{65000, 536}: {"port_min_v4", "65000"},
		{1024, 10}:   {"port_range_v4", "10"},
	} {
		if s, err := configure(t, pairs...); err != nil || s.portsV4.get() != want || s.portsV6.get() != anyPort {
			t.Errorf("%v gave %v (%v), want %v", pairs, s.portsV4.get(), err, want)
		}
	}
}

func TestLikeliestAddressComesFirst(t *testing.T) {
	published, err := parseAddresses("172.17.0.1:7 192.0.2.1:7 [fe80::9]:7 10.1.0.9:7")
	if err != nil {
		t.Fatal(err)
	}
	var got []netip.AddrPort
	for _, c := range rankCandidates(published, exampleHost[1:], false) {
		got = append(got, c.address)
	}
	const want = "10.1.0.9:7 192.0.2.1:7 [fe80::9%docker0]:7 [fe80::9%eth0]:7 [fe80::9%ib0]:7 172.17.0.1:7"
	if formatAddresses(got) != want {
		t.Errorf("the order is %v, want %s", got, want)
	}
}
