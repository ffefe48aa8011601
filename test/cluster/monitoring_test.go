//go:build cluster && linux

package cluster_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mica-mpi/mica/internal/testjob/netns"
)

const metricsManual = "../../docs/metrics.md"

// diagnosis is what the manual's queries and the alerts, pending ones included, say at one time.
type diagnosis struct {
	stragglers, slowLinks, slowHost, alerts []string
}

func (p prometheus) diagnose() diagnosis {
	p.t.Helper()
	_, section, _ := strings.Cut(readFile(p.t, metricsManual), "## A late rank or a slow link")
	section, _, _ = strings.Cut(section, "\n## ")
	queries := regexp.MustCompile("(?s)```promql\n(.*?)```").FindAllStringSubmatch(section, -1)
	if len(queries) != 3 {
		p.t.Fatalf("the manual has %d queries for a slow job, and this test knows three", len(queries))
	}
	return diagnosis{
		stragglers: p.names(queries[0][1], "rank", "rank_host"),
		slowLinks:  p.names(queries[1][1], "rank_host", "peer_host"),
		slowHost:   p.names(queries[2][1], "host"),
		alerts:     p.names("group by (alertname) (ALERTS)", "alertname"),
	}
}

// awaitDiagnosis lets the previous state leave the rules' window. From then on no diagnosis
// may be wrong, and several in a row must be complete.
func (p prometheus) awaitDiagnosis(state string, wrong, complete func(diagnosis) bool) {
	p.t.Helper()
	time.Sleep(rateWindow + time.Second)
	inARow := 0
	await(p.t, "the queries find "+state, func() bool {
		d := p.diagnose()
		if wrong(d) {
			p.t.Fatalf("with %s, the queries give %+v", state, d)
		}
		if inARow++; !complete(d) {
			inARow = 0
		}
		return inARow == 10
	})
}

func only(names []string, name string) bool { return slices.Equal(names, []string{name}) }

func TestMonitoringTellsALateRankFromASlowLink(t *testing.T) {
	h := newSwitchedHosts(t, 3)
	h.shell(2, "ip link add name docker0 up type bridge; ip addr add 172.17.0.1/16 dev docker0").mustSucceed(t)
	stateFile := filepath.Join(t.TempDir(), "state")
	setRank3 := func(state string) {
		if err := os.WriteFile(stateFile, []byte(state), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	setRank3("late")
	job := h.launch(2, "metrics_address=:9400", "btl_tcp_if_include=eth0").with(built("probe"), "iterate", stateFile)
	job.startDaemon(t)
	p := h.startPrometheus()
	defer p.logIfFailed(`{__name__=~"(rank|link):.*"}`)
	await(t, "Prometheus reaches every rank", func() bool {
		up, _ := p.query("mica_rank_info") // it fails while the server starts
		return len(up) == 6
	})
	var places []string
	for rank := range 6 {
		places = append(places, fmt.Sprintf("%d %d %s %s:%d", rank, rank/2, h.names[rank/2], netns.Address(rank/2+1), 9400+rank%2))
	}
	if got := p.names("mica_rank_info", "rank", "rank_node", "rank_host", "instance"); !slices.Equal(got, places) {
		t.Errorf("the ranks are at %q, want %q", got, places)
	}

	late := "3 " + h.names[1]
	p.awaitDiagnosis("a late rank",
		func(d diagnosis) bool {
			return len(d.slowLinks) > 0 || len(d.stragglers) > 0 && !only(d.stragglers, late)
		},
		func(d diagnosis) bool { return only(d.stragglers, late) && only(d.alerts, "MicaStraggler") })

	throttled := h.names[2]
	setRank3("")
	h.throttle(3, 20e6)
	p.awaitDiagnosis("a throttled host",
		func(d diagnosis) bool {
			return len(d.stragglers) > 0 || slices.ContainsFunc(d.slowLinks, func(ends string) bool { return !strings.Contains(ends, throttled) })
		},
		func(d diagnosis) bool { return only(d.slowHost, throttled) && only(d.alerts, "MicaSlowLink") })
	p.checkDashboard()
	p.checkManualListsEveryMetric()

	setRank3("hung")
	await(t, "the hang is noticed", func() bool { return slices.Contains(p.diagnose().alerts, "MicaHungJob") })
}

// checkDashboard needs a job with a slow link, for which no panel is empty.
func (p prometheus) checkDashboard() {
	text := readFile(p.t, monitoringFiles+"dashboard.json")
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Title   string
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	if err := json.Unmarshal([]byte(text), &dashboard); err != nil {
		p.t.Fatal(err)
	}
	var job []string
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			match := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).FindStringSubmatch(variable.Query)
			job = slices.Compact(p.names(match[1], match[2]))
		}
	}
	if !only(job, "mica") {
		p.t.Fatalf("the dashboard offers the jobs %q", job)
	}
	expand, queries := strings.NewReplacer("$job", job[0], "$__rate_interval", rateWindow.String()), 0
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries++
			results, err := p.query(expand.Replace(target.Expr))
			if err != nil || len(results) == 0 {
				p.t.Errorf("the panel %q is empty: %v", panel.Title, err)
				continue
			}
			for _, label := range regexp.MustCompile(`{{(\w+)}}`).FindAllStringSubmatch(target.LegendFormat, -1) {
				if results[0].Metric[label[1]] == "" {
					p.t.Errorf("the legend of %q uses %s, which %v lacks", panel.Title, label[1], results[0].Metric)
				}
			}
		}
	}
	if all := strings.Count(text, `"expr"`); queries != all {
		p.t.Errorf("%d of the dashboard's %d queries ran", queries, all)
	}
}

func (p prometheus) checkManualListsEveryMetric() {
	var listed []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(mica_\\w+)` \\|").FindAllStringSubmatch(readFile(p.t, metricsManual), -1) {
		listed = append(listed, row[1])
	}
	slices.Sort(listed)
	served := p.names(`group by (__name__) ({__name__=~"mica_.*", __name__!~".*_(bucket|sum)"})`, "__name__")
	for i, name := range served {
		served[i] = strings.TrimSuffix(name, "_count")
	}
	if !slices.Equal(listed, served) {
		p.t.Errorf("the manual lists %q, and the ranks serve %q", listed, served)
	}
}

func TestTargetsOnLoopbackAreListedOnTheirOwnHostOnly(t *testing.T) {
	h := newHosts(t)
	out := h.launch(2, "metrics_address=9400").with(built("probe"), "targets").
		mustSucceed(t, `"__meta_mica_rank":"0"`, `"__meta_mica_rank":"1"`, "give metrics_address as :PORT")
	if listed := strings.Count(out, "127.0.0.1:940"); listed != 2 {
		t.Errorf("%d ranks are listed:\n%s", listed, out)
	}
}

func TestTargetsAreListedWithoutALauncher(t *testing.T) {
	h := newHosts(t)
	rank := func(n int) command {
		return command(h.names.On(n)).with("env", fmt.Sprint("RANK=", n-1), "WORLD_SIZE=2", "MASTER_ADDR="+netns.Address(1), "MASTER_PORT=7000",
			"MICA_JOB_SECRET=the secret of a job of two ranks", "OMPI_MCA_metrics_address=:9400", built("probe"), "targets")
	}
	rank(2).startDaemon(t)
	rank(1).mustSucceed(t, `["127.0.0.1:9400"]`, `["`+h.names[1]+`:9400"]`)
}
