//go:build cluster && linux

package cluster_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mica-mpi/mica/internal/testjob/netns"
	"github.com/mica-mpi/mica/test/internal/soak"
)

const metricsPort = 9400

// scraper reads the metrics of a crossed job's survivors, from host 1.
type scraper struct {
	t       *testing.T
	plan    soak.Crossed
	client  *http.Client
	pages   map[int]page // the latest of each rank
	scrapes int
}

// page holds the value of each series, by its name and labels.
type page map[string]float64

func (h *hosts) newScraper(t *testing.T, plan soak.Crossed) *scraper {
	transport := &http.Transport{DialContext: h.dialFromFirst, DisableKeepAlives: true, DisableCompression: true}
	return &scraper{t: t, plan: plan, client: &http.Client{Transport: transport, Timeout: 30 * time.Second}, pages: map[int]page{}}
}

func (s *scraper) scrape(rank int) (page, error) {
	port := metricsPort
	for lower := range rank {
		if s.plan.Host(lower) == s.plan.Host(rank) {
			port++
		}
	}
	response, err := s.client.Get(fmt.Sprintf("http://%s:%d/metrics", netns.Address(s.plan.Host(rank)), port))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return nil, errors.Join(err, fmt.Errorf("%s: %s", response.Status, text))
	}
	values := page{}
	for line := range strings.Lines(string(text)) {
		if series, value, _ := strings.Cut(strings.TrimSpace(line), "} "); strings.HasPrefix(series, "mica_") {
			if values[series+"}"], err = strconv.ParseFloat(value, 64); err != nil {
				return nil, err
			}
		}
	}
	return values, nil
}

// scrapeAll confirms that every survivor answers, and that none of its counters has fallen or gone.
func (s *scraper) scrapeAll() {
	for _, rank := range s.plan.Survivors() {
		values, err := s.scrape(rank)
		if err != nil {
			s.t.Fatalf("scraping rank %d: %v", rank, err)
		}
		for series, before := range s.pages[rank] {
			if strings.Contains(series, "_total{") && values[series] < before {
				s.t.Fatalf("%s fell from %v to %v", series, before, values[series])
			}
		}
		s.pages[rank] = values
		s.scrapes++
	}
}

// sum adds up a metric's series that have a label, which may be "".
func (p page) sum(name, label string) (sum float64) {
	for series, value := range p {
		if strings.HasPrefix(series, name+"{") && strings.Contains(series, label) {
			sum += value
		}
	}
	return sum
}

// checkAtRest confirms that the features were used, and that nothing is pending after the last round.
func (s *scraper) checkAtRest(job soak.Summary) {
	s.scrapeAll()
	for rank, p := range s.pages {
		if got := int(p.sum("mica_calls_total", `call="save_array"`)); got < job.Saves || got > job.Saves+job.Retries {
			s.t.Errorf("rank %d counts %d calls of SaveArray in %+v", rank, got, job)
		}
		for _, used := range [][2]string{
			{"mica_collective_calls_total", `component="han"`},
			{"mica_window_bytes_total", `component="pt2pt"`},
			{"mica_window_bytes_total", `component="sm"`},
			{"mica_calls_total", `call="file_read_at_all"`},
			{"mica_btl_bytes_total", `btl="shm"`},
			{"mica_btl_tcp_acknowledged_bytes_total", ""},
		} {
			if p.sum(used[0], used[1]) == 0 {
				s.t.Errorf("rank %d counts no %s{%s}", rank, used[0], used[1])
			}
		}
		for _, gauge := range []string{"mica_windows", "mica_window_memory_bytes", "mica_queue_depth", "mica_outstanding_requests"} {
			for series, value := range p {
				if strings.HasPrefix(series, gauge+"{") && value != 0 {
					s.t.Errorf("at rest, %s is %v", series, value)
				}
			}
		}
	}
}
