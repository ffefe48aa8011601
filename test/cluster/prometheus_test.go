//go:build cluster && linux

package cluster_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mica-mpi/mica/internal/testjob/netns"
)

const (
	monitoringFiles   = "../../deploy/monitoring/"
	prometheusAddress = "127.0.0.1:9090" // on host 1
	// rateWindow stands in for the minute of the shipped rules.
	rateWindow = 4 * time.Second
)

// prometheus is a server on host 1, with the shipped configuration and rules at a faster pace.
type prometheus struct {
	t      *testing.T
	client *http.Client
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func (h *hosts) startPrometheus() prometheus {
	t, dir := h.t, h.t.TempDir()
	adapt := strings.NewReplacer("node1", netns.Address(1), "interval: 5s", "interval: 500ms", "[1m]", "["+rateWindow.String()+"]")
	for _, name := range []string{"prometheus.yml", "rules.yml"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(adapt.Replace(readFile(t, monitoringFiles+name))), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	command(h.names.On(1)).with(installed(t, "prometheus"), "--config.file="+filepath.Join(dir, "prometheus.yml"),
		"--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address="+prometheusAddress).startDaemon(t)
	transport := &http.Transport{DialContext: h.dialFromFirst}
	t.Cleanup(transport.CloseIdleConnections)
	return prometheus{t, &http.Client{Transport: transport, Timeout: 30 * time.Second}}
}

// dialFromFirst connects from host 1. Its thread comes back, or it would keep that namespace alive.
func (h *hosts) dialFromFirst(ctx context.Context, network, address string) (net.Conn, error) {
	host, err := os.Open("/run/netns/" + h.names[0])
	if err != nil {
		return nil, err
	}
	defer host.Close()
	home, err := os.Open("/proc/thread-self/ns/net") // that of every thread that is not locked
	if err != nil {
		return nil, err
	}
	defer home.Close()
	runtime.LockOSThread()
	defer func() {
		if unix.Setns(int(home.Fd()), unix.CLONE_NEWNET) == nil {
			runtime.UnlockOSThread()
		}
	}()
	if err := unix.Setns(int(host.Fd()), unix.CLONE_NEWNET); err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

// get decodes the JSON at a URL, as host 1 sees it.
func get[T any](p prometheus, url string) (value T, err error) {
	response, err := p.client.Get(url)
	if err != nil {
		return value, err
	}
	defer response.Body.Close()
	return value, json.NewDecoder(response.Body).Decode(&value)
}

// series is one of a query's results.
type series struct {
	Metric map[string]string
	Value  [2]json.Number // the time and the value
}

func (p prometheus) query(query string) ([]series, error) {
	answer, err := get[struct {
		Error string
		Data  struct{ Result []series }
	}](p, "http://"+prometheusAddress+"/api/v1/query?query="+url.QueryEscape(query))
	if err == nil && answer.Error != "" {
		err = errors.New(answer.Error)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", query, err)
	}
	return answer.Data.Result, nil
}

// names returns, sorted, the values that each result has for the labels, joined by spaces.
func (p prometheus) names(query string, labels ...string) (names []string) {
	p.t.Helper()
	results, err := p.query(query)
	if err != nil {
		p.t.Fatal(err)
	}
	for _, s := range results {
		var values []string
		for _, label := range labels {
			values = append(values, s.Metric[label])
		}
		names = append(names, strings.Join(values, " "))
	}
	slices.Sort(names)
	return names
}

// logIfFailed has the query's results logged, if the test has failed.
func (p prometheus) logIfFailed(query string) {
	if p.t.Failed() {
		results, err := p.query(query)
		for _, s := range results {
			p.t.Log(s.Metric, s.Value[1])
		}
		if err != nil {
			p.t.Log(err)
		}
	}
}
