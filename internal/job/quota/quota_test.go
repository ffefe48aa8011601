package quota

import (
	"slices"
	"testing"
	"testing/fstest"
)

func TestRead(t *testing.T) {
	const (
		unified = "30 25 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw\n"
		hybrid  = "31 25 0:27 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n" +
			"32 25 0:28 /docker/c1 /cg/my\\040cpu rw - cgroup cgroup rw,cpu,cpuacct\n" +
			"33 25 0:29 / /cg/unified rw - cgroup2 cgroup2 rw\n"
	)
	for name, tc := range map[string]struct {
		groups, mounts string
		files          map[string]string
		want           []int
	}{
		"no control groups": {},
		"no limit":          {"0::/\n", unified, map[string]string{"cg/cpu.max": "max 100000\n"}, nil},
		"a container":       {"0::/\n", unified, map[string]string{"cg/cpu.max": "400000 100000\n"}, []int{4}},
		"a fraction":        {"0::/\n", unified, map[string]string{"cg/cpu.max": "125000 50000\n"}, []int{2}},
		"half a core":       {"0::/\n", unified, map[string]string{"cg/cpu.max": "50000 100000\n"}, []int{1}},
		"ancestors": {"0::/pod/a:b/c\n", unified, map[string]string{
			"cg/pod/a:b/c/cpu.max": "800000 100000\n", "cg/pod/a:b/cpu.max": "max 100000\n", "cg/pod/cpu.max": "300000 100000\n",
		}, []int{8, 3}},
		"outside the namespace": {"0::/../other\n", unified, map[string]string{"cg/cpu.max": "400000 100000\n"}, nil},
		"version 1": {"3:cpuset:/\n2:cpu,cpuacct:/docker/c1/job\n0::/\n", hybrid, map[string]string{
			"cg/my cpu/job/cpu.cfs_quota_us": "-1\n", "cg/my cpu/job/cpu.cfs_period_us": "100000\n",
			"cg/my cpu/cpu.cfs_quota_us": "200000\n", "cg/my cpu/cpu.cfs_period_us": "100000\n",
		}, []int{2}},
		"another container's mount": {"2:cpu:/docker/c10\n", hybrid, map[string]string{
			"cg/my cpu/cpu.cfs_quota_us": "200000\n", "cg/my cpu/cpu.cfs_period_us": "100000\n",
		}, nil},
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(tc.groups)}, "proc/self/mountinfo": {Data: []byte(tc.mounts)}}
		for path, text := range tc.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		var got []int
		for _, limit := range read(root) {
			got = append(got, limit.Cores)
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("0::/a/b\n", "30 25 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw\n", "250000 100000\n")
	f.Add("2:cpu,cpuacct:/c/a\n", "32 25 0:28 /c /cg rw - cgroup cgroup rw,cpu\n", "50000\n")
	f.Fuzz(func(t *testing.T, groups, mounts, limit string) {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(groups)}, "proc/self/mountinfo": {Data: []byte(mounts)}}
		for _, name := range []string{"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"} {
			root["cg/a/"+name] = &fstest.MapFile{Data: []byte(limit)}
		}
		if limits := read(root); len(limits) > 1 || len(limits) == 1 && limits[0].Cores < 1 {
			t.Fatalf("one group's files give %v", limits)
		}
	})
}
