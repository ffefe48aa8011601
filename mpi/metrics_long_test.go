//go:build long

package mpi_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

// straggle makes 25 broadcasts, and then runs until it is killed. Rank 2 is
// always late, and rank 1 holds messages that it never receives.
func straggle(c *mpi.Comm) (err error) {
	for range 25 {
		err = errors.Join(err, c.Bcast(mpi.Slice(counting(0, 2)), 0))
	}
	for range 50 {
		if c.Rank() == 0 {
			err = errors.Join(err, c.Send(mpi.Buffer{}, 1, 0))
		}
	}
	for err == nil {
		if c.Rank() == 2 {
			time.Sleep(50 * time.Millisecond)
		}
		err = c.Allreduce(mpi.InPlace, mpi.Slice(make([]float64, 1024)), mpi.Sum)
	}
	return err
}

// inBackground runs cmd until the test ends.
func inBackground(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); t.Failed() {
			t.Logf("%s ended with %v:\n%s", cmd, err, &output)
		}
	})
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// queryGives checks that a query has one positive result with the label, or any if that is "".
func queryGives(server, query, label string) (float64, error) {
	text, err := httpText("http://" + server + "/api/v1/query?query=" + url.QueryEscape(query))
	var answer struct {
		Data struct {
			Result []struct {
				Metric map[string]string
				Value  [2]json.RawMessage
			}
		}
	}
	if err := errors.Join(err, json.Unmarshal([]byte(text), &answer)); err != nil {
		return 0, err
	}
	name, want, _ := strings.Cut(label, "=")
	for _, series := range answer.Data.Result {
		if value, _ := strconv.ParseFloat(strings.Trim(string(series.Value[1]), `"`), 64); series.Metric[name] == want && value > 0 {
			return value, nil
		}
	}
	return 0, fmt.Errorf("%s has no positive series with %q: %s", query, label, text)
}

func TestPrometheusScrapesALiveJob(t *testing.T) {
	const rankVariable = "MICA_TEST_STRAGGLE"
	if os.Getenv(rankVariable) != "" {
		mpi.Main(straggle)
		return
	}
	docs, err := os.ReadFile("../docs/metrics.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := func(heading, language string) [][]string {
		_, rest, _ := strings.Cut(string(docs), "## "+heading)
		return regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(rest, -1)
	}
	mpirun, dir := testjob.Build(t, "cmd/mpirun"), t.TempDir()
	port, targets := consecutivePorts(t, 4), filepath.Join(dir, "targets.json")
	server := "127.0.0.1:" + strconv.Itoa(port+3)

	inBackground(t, exec.Command(mpirun, "-n", "3", "--timeout", "300", "-x", rankVariable+"=1", "--metrics-targets", targets,
		"--mca", "metrics_address", strconv.Itoa(port), "--mca", "coll_tuned_allreduce_algorithm", "ring", "--mca", "btl", "shm",
		os.Args[0], "-test.run=^"+t.Name()+"$"))
	var page string
	eventually(t, func() error {
		page, err = httpText(fmt.Sprintf("http://127.0.0.1:%d/metrics", port))
		return errors.Join(err, mentionsAll(page, `operation="allreduce"`))
	})
	promtool := exec.Command("promtool", "check", "metrics")
	promtool.Stdin = strings.NewReader(page)
	if result := testjob.Capture(t, promtool); result.Status != 0 {
		t.Errorf("promtool: %+v", result)
	}

	config := savedAs(t, filepath.Join(dir, "prometheus.yml"), blocks("Serving them", "yaml")[0][1])
	inBackground(t, exec.Command("prometheus", "--config.file="+config, "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address="+server))
	eventually(t, func() error {
		calls, err := queryGives(server, `sum(mica_calls_total{call="bcast"})`, "")
		return errors.Join(err, equal("the number of broadcasts", calls, 75))
	})
	// A rate needs several samples.
	eventually(t, func() error {
		_, err := queryGives(server, "count(count_over_time(mica_wait_seconds_total[1m]) >= 4) == 3", "")
		return err
	})
	queries := blocks("Other queries", "promql")
	labels := []string{"btl=shm", "operation=allreduce", "algorithm=ring", "operation=allreduce", "rank=1"}
	if len(queries) != len(labels) {
		t.Fatalf("docs/metrics.md has %d queries, and this test %d answers", len(queries), len(labels))
	}
	for i, query := range queries {
		if _, err := queryGives(server, query[1], labels[i]); err != nil {
			t.Error(err)
		}
	}
}
