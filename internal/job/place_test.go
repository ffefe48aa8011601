package job

import (
	"slices"
	"testing"
)

func TestNodesAreToldApartByNameAndAddressesTogether(t *testing.T) {
	var nodes nodeNumbers
	var got []int
	for _, p := range []place{
		{ByName: "a", ByAddresses: "1"},
		{ByName: "clone", ByAddresses: "2"},
		{ByName: "container", ByAddresses: "1"},
		{ByName: "a", ByAddresses: "1 and one more"},
		{ByName: "later container", ByAddresses: "1 and one more"},
		{ByName: "b", ByAddresses: "3"},
		{ByName: "clone", ByAddresses: "2"},
	} {
		node, first := nodes.of(p)
		if first == slices.Contains(got, node) {
			t.Errorf("%+v is on node %d after %v, and first is %v", p, node, got, first)
		}
		got = append(got, node)
	}
	if want := []int{0, 1, 0, 0, 0, 2, 1}; !slices.Equal(got, want) {
		t.Errorf("the nodes are %v, want %v", got, want)
	}
}
