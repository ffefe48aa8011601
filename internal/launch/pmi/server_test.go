package pmi

import (
	"io"
	"maps"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/mica-mpi/mica/framework/boot/pmiwire"
)

const initLine = "cmd=init pmi_version=1 pmi_subversion=1\n"

// converse feeds requests to a job of one rank, a byte at a time, and returns the replies.
func converse(requests string) string {
	var replies strings.Builder
	NewServer(1, 4).Serve(0, struct {
		io.Reader
		io.Writer
	}{iotest.OneByteReader(strings.NewReader(requests)), &replies})
	return replies.String()
}

func TestServerTranscript(t *testing.T) {
	var requests, want string
	for _, step := range [][2]string{
		{"cmd=barrier_in", "cmd=barrier_out rc=1 msg=init_comes_first"},
		{"cmd=init pmi_version=2 pmi_subversion=0", "cmd=response_to_init rc=1 msg=only_pmi_version_1_is_served"},
		{"cmd=init pmi_subversion=1 extra=x pmi_version=1", "cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=1 mica_report_fd=4 mica_survive=1"},
		{"cmd=init pmi_version=1", "cmd=response_to_init rc=1 msg=an_earlier_program_has_used_this_connection"},
		{"cmd=get_maxes", "cmd=maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024"},
		{"cmd=get_appnum", "cmd=appnum rc=0 appnum=0"},
		{"cmd=get_universe_size", "cmd=universe_size rc=0 size=1"},
		{"cmd=get_my_kvsname", "cmd=my_kvsname rc=0 kvsname=mica"},
		{"cmd=get kvsname=mica key=PMI_process_mapping", "cmd=get_result rc=0 value=(vector,(0,1,1))"},
		{"cmd=put kvsname=mica key=k value=a=b", "cmd=put_result rc=0"},
		{"cmd=put kvsname=mica key=k value=c", "cmd=put_result rc=1 msg=duplicate_key"},
		{"cmd=put kvsname=other key=j value=c", "cmd=put_result rc=1 msg=unknown_kvsname"},
		{"cmd=put kvsname=mica key=j value=" + strings.Repeat("v", 1000), "cmd=put_result rc=1 msg=line_too_long"},
		{"cmd=put kvsname=mica value=v key=" + strings.Repeat("k", 64), "cmd=put_result rc=1 msg=key_empty_or_too_long"},
		{"cmd=get kvsname=mica key=k", "cmd=get_result rc=1 msg=key_not_found"},
		{"cmd=barrier_in", "cmd=barrier_out rc=0"},
		{"cmd=get kvsname=mica key=k", "cmd=get_result rc=0 value=a=b"},
		{"cmd=spawn", "cmd=error rc=1 msg=unknown_or_malformed_request"},
		{strings.Repeat("x", 10000), "cmd=error rc=1 msg=unknown_or_malformed_request"},
		{"cmd=finalize", "cmd=finalize_ack rc=0"},
	} {
		requests, want = requests+step[0]+"\n", want+step[1]+"\n"
	}
	if got := converse(requests + initLine); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func FuzzServer(f *testing.F) {
	f.Add(initLine + "cmd=put kvsname=mica key=k value=v\ncmd=barrier_in\ncmd=get kvsname=mica key=k\ncmd=finalize\n")
	f.Add("cmd=mica_lost rank=9\ncmd=abort exitcode=x\n=\n\n")
	f.Fuzz(func(t *testing.T, requests string) {
		replies := converse(requests)
		if strings.Count(replies, "\n") > strings.Count(requests, "\n") {
			t.Errorf("more replies than requests: %q", replies)
		}
		for line := range strings.Lines(replies) {
			if m, _, err := pmiwire.NewReader(strings.NewReader(line)).Next(); err != nil || m["rc"] == "" {
				t.Errorf("bad reply %q: %v", line, err)
			}
		}
	})
}

// FuzzJob deals lines to three ranks, by the byte before each, and follows the replies
// with a model of the barrier and the values.
func FuzzJob(f *testing.F) {
	f.Add("0" + initLine + "1" + initLine + "2" + initLine + "0cmd=put kvsname=mica key=k value=a\u00a0b\n1cmd=put kvsname=mica key=j\n" +
		"0cmd=barrier_in\n0cmd=barrier_in\n1cmd=get kvsname=mica key=k\n1cmd=barrier_in\n2cmd=barrier_in\n" +
		"2cmd=get kvsname=mica key=k\n2cmd=mica_lost rank=1\n2cmd=abort exitcode=-3\n1cmd=finalize\n")
	f.Fuzz(func(t *testing.T, script string) {
		const ranks = 3
		server, conns := NewServer(ranks, 4), [ranks]strings.Builder{}
		staged, visible := map[string]string{}, map[string]string{"PMI_process_mapping": "(vector,(0,1,3))"}
		waiting := map[int]bool{}
		for line := range strings.Lines(script) {
			rank := int(line[0]) % ranks
			request, lineBytes, err := pmiwire.NewReader(strings.NewReader(line[1:])).Next()
			if err != nil || server.Status()[rank].Finalized {
				continue
			}
			text, to, _ := server.handle(rank, &conns[rank], request, lineBytes)
			reply, _, err := pmiwire.NewReader(strings.NewReader(text + "\n")).Next()
			switch key, done := request["key"], reply["rc"] == "0"; {
			case request["cmd"] == "abort" || request["cmd"] == pmiwire.LostCommand:
				if len(to) > 0 {
					t.Fatalf("%q is answered", line)
				}
			case err != nil:
				t.Fatalf("%q is answered by %q: %v", line, text, err)
			case done && request["cmd"] == "barrier_in":
				if waiting[rank] = true; len(to) != len(waiting)/ranks*ranks {
					t.Fatalf("%d are released with %v in the barrier", len(to), waiting)
				}
				if len(to) > 0 {
					clear(waiting)
					maps.Copy(visible, staged)
				}
			case len(to) != 1 || to[0] != &conns[rank] || done && waiting[rank]:
				t.Fatalf("%q is answered by %q to %d ranks, with %v in the barrier", line, text, len(to), waiting)
			case done && request["cmd"] == "put":
				if _, again := staged[key]; again {
					t.Fatalf("%q is put twice", key)
				}
				staged[key] = request["value"]
			case done && request["cmd"] == "get":
				if want, found := visible[key]; !found || reply["value"] != want {
					t.Fatalf("%q gives %q, want %q, %v", line, text, want, found)
				}
			}
			if lost := server.Status()[rank].Lost; lost < -1 || lost >= ranks {
				t.Fatalf("rank %d is recorded as lost", lost)
			}
		}
	})
}
