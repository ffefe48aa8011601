package launch

import (
	"fmt"
	"testing"
	"testing/fstest"
)

func TestGroupCPUs(t *testing.T) {
	// One package of two nodes, each of two cores; CPUs n and n+4 share a core.
	topology := fstest.MapFS{}
	for cpu := range 8 {
		core := cpu % 4
		topology[fmt.Sprintf("cpu%d/topology/thread_siblings_list", cpu)] = &fstest.MapFile{Data: fmt.Appendf(nil, "%d,%d\n", core, core+4)}
		topology[fmt.Sprintf("cpu%d/topology/core_siblings_list", cpu)] = &fstest.MapFile{Data: []byte("0-7\n")}
		topology[fmt.Sprintf("cpu%d/node%d", cpu, core/2)] = &fstest.MapFile{}
	}
	for level, want := range map[Level]string{
		HardwareThread: "[[0] [1] [2] [4] [6]]",
		Core:           "[[0 4] [1] [2 6]]",
		NUMANode:       "[[0 1 4] [2 6]]",
		Package:        "[[0 1 2 4 6]]",
	} {
		if got, err := groupCPUs(topology, []int{0, 1, 2, 4, 6}, level); err != nil || fmt.Sprint(got) != want {
			t.Errorf("level %d: got %v, %v; want %s", level, got, err, want)
		}
	}
}
