package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/mica-mpi/mica/internal/mca"
)

// Users keep CSV and JSON output for good. A new column goes last and a new field
// anywhere; any other change takes a new jsonFormatVersion.
const jsonFormatVersion = 1

type unit string

const (
	microseconds  unit = "us"
	allocations   unit = "allocs"
	networkBytes  unit = "bytes"
	percentOfCore unit = "%cpu"
)

type job struct {
	Ranks      int  `json:"ranks"`
	Goroutines bool `json:"goroutines"`
}

type result struct {
	Benchmark string  `json:"benchmark"`
	Bytes     int     `json:"bytes"`
	Calls     int     `json:"calls"`
	Value     float64 `json:"value"`
	Unit      unit    `json:"unit"`
	Component string  `json:"component,omitempty"`
	Transport string  `json:"transport"`
}

// A report writes results as soon as its format allows.
type report interface {
	add(result) error
	finish() error
}

var formats = map[string]func(io.Writer, job) report{
	"table": func(w io.Writer, j job) report { return &tableReport{out: w, job: j} },
	"csv":   func(w io.Writer, j job) report { return &csvReport{out: csv.NewWriter(w), job: j} },
	"json": func(w io.Writer, j job) report {
		return &jsonReport{out: w, FormatVersion: jsonFormatVersion, Mica: mca.Version, job: j}
	},
}

// A tableReport has the shape of the OSU benchmarks' output: comment lines, then
// a size and a figure on each line.
type tableReport struct {
	job
	out       io.Writer
	benchmark string
}

func (t *tableReport) add(r result) error {
	heading, value := osuColumn(r)
	var text string
	if r.Benchmark != t.benchmark {
		t.benchmark = r.Benchmark
		served := "btl " + r.Transport
		if r.Component != "" {
			served += ", coll " + r.Component
		}
		text = fmt.Sprintf("\n# Mica v%s %s Test\n# Ranks: %d, %s\n# Datatype: float64\n%-10s%20s\n",
			mca.Version, r.Benchmark, t.Ranks, served, "# Size", heading)
	}
	_, err := fmt.Fprintf(t.out, "%s%-10d%20.2f\n", text, r.Bytes, value)
	return err
}

func osuColumn(r result) (heading string, value float64) {
	switch {
	case strings.TrimPrefix(r.Benchmark, livePrefix) == streamBenchmark.name:
		return "Bandwidth (MB/s)", float64(r.Bytes) / r.Value
	case strings.HasPrefix(r.Benchmark, ratePrefix):
		return "Messages/s", 1e6 / r.Value
	case r.Unit == allocations:
		return "Allocations", r.Value
	case r.Unit == networkBytes:
		return "Sent (bytes)", r.Value
	case r.Unit == percentOfCore:
		return "CPU (% of a core)", r.Value
	}
	return "Latency (us)", r.Value
}

func (*tableReport) finish() error { return nil }

type csvReport struct {
	job
	out     *csv.Writer
	started bool
}

func (c *csvReport) add(r result) error {
	var rows [][]string
	if !c.started {
		c.started = true
		rows = append(rows, []string{"benchmark", "bytes", "ranks", "calls", "value", "unit"})
	}
	return c.out.WriteAll(append(rows, []string{
		r.Benchmark, strconv.Itoa(r.Bytes), strconv.Itoa(c.Ranks), strconv.Itoa(r.Calls),
		strconv.FormatFloat(r.Value, 'f', 4, 64), string(r.Unit),
	}))
}

func (*csvReport) finish() error { return nil }

type jsonReport struct {
	out           io.Writer
	FormatVersion int    `json:"format_version"`
	Mica          string `json:"mica"`
	job
	Results []result `json:"results"`
}

func (j *jsonReport) add(r result) error {
	j.Results = append(j.Results, r)
	return nil
}

func (j *jsonReport) finish() error { return writeJSON(j.out, j) }

func writeJSON[T any](w io.Writer, document T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}
