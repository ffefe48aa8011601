package main

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

// A benchCase is one of mpibench's benchmarks at one size.
type benchCase struct {
	Benchmark string `json:"benchmark"`
	Bytes     int    `json:"bytes"`
}

func (c benchCase) String() string { return c.Benchmark + ":" + strconv.Itoa(c.Bytes) }

func (c benchCase) hasThreads() bool {
	return strings.HasPrefix(c.Benchmark, "rate_") && c.Benchmark != "rate_1"
}

func (c benchCase) label() string {
	if sizeless(c.Benchmark) {
		return c.Benchmark
	}
	return c.Benchmark + " " + sizeLabel(c.Bytes)
}

func (c benchCase) labelAt(where placement) string {
	if where == "" {
		return c.label()
	}
	return c.label() + ", " + string(where)
}

func sizeLabel(bytes int) string {
	switch {
	case bytes >= mib && bytes%mib == 0:
		return fmt.Sprintf("%d MiB", bytes/mib)
	case bytes >= kib && bytes%kib == 0:
		return fmt.Sprintf("%d KiB", bytes/kib)
	case bytes >= 1_000_000 && bytes%100_000 == 0:
		return fmt.Sprintf("%g MB", float64(bytes)/1e6)
	case bytes >= 1000 && bytes%1000 == 0:
		return fmt.Sprintf("%d kB", bytes/1000)
	}
	return fmt.Sprintf("%d B", bytes)
}

func parseSize(text string) (int, error) {
	digits, scale := strings.ToLower(text), 1
	if rest, found := strings.CutSuffix(digits, "k"); found {
		digits, scale = rest, kib
	} else if rest, found := strings.CutSuffix(digits, "m"); found {
		digits, scale = rest, mib
	}
	n, err := strconv.ParseUint(digits, 10, 31)
	if err != nil || int(n)*scale%8 != 0 {
		return 0, fmt.Errorf("size %q is not a multiple of 8 bytes, such as 8, 3000, 64k or 4m", text)
	}
	return int(n) * scale, nil
}
