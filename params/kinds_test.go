package params_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"testing"
	"time"

	"github.com/mica-mpi/mica/params"
)

var specX = params.Spec{Name: "x"}

// checkKind sets mpi_x to each text. A bad one must be reported with allowed.
func checkKind[T comparable](t *testing.T, declare func(*params.Registrar) *params.Param[T], good map[string]T, allowed string, bad ...string) {
	t.Helper()
	try := func(text string) (*params.Set, *params.Param[T]) {
		s := load(t, params.Sources{Environ: []string{"HOME=/home/u", "OMPI_MCA_mpi_x=" + text}})
		return s, declare(s.For("mpi", ""))
	}
	for text, want := range good {
		s, p := try(text)
		wantClean(t, s)
		wantValue(t, p, nil, want, "environment")
	}
	def := declare(load(t, api()).For("mpi", "")).Get()
	for _, text := range bad {
		s, p := try(text)
		_, err := s.Check()
		wantError(t, err, "mpi_x", fmt.Sprintf("%q", text), "environment", allowed)
		wantValue(t, p, nil, def, "default")
	}
}

func TestInt(t *testing.T) {
	checkKind(t, func(r *params.Registrar) *params.Param[int] { return r.Int(specX, 7, math.MinInt, math.MaxInt) },
		map[string]int{
			"0": 0, "-12": -12, "+3": 3, " 5\r": 5, "0x1F": 31, "0X1f": 31, "010": 8, "2k": 2048, "3M": 3145728,
			"-4g": -4294967296, "0x10K": 16384, "9223372036854775807": math.MaxInt, "-8589934592g": math.MinInt,
		},
		"integer", "", "abc", "12abc", "12x", "1.5", "08", "k", "1kk", "64kb", "1 2", "1,000", "9223372036854775808", "8589934592g")
}

func TestRange(t *testing.T) {
	checkKind(t, func(r *params.Registrar) *params.Param[int] { return r.Int(specX, 4, 2, 1024) },
		map[string]int{"2": 2, "1k": 1024}, "from 2 to 1024", "1", "1025", "2k", "x")
}

func TestSizeIsNeverNegative(t *testing.T) {
	checkKind(t, func(r *params.Registrar) *params.Param[int] { return r.Size(specX, 4, math.MinInt, math.MaxInt) },
		map[string]int{"0": 0, "8G": 8589934592}, "at least 0", "-1", "-1k")
}

func TestBool(t *testing.T) {
	checkKind(t, func(r *params.Registrar) *params.Param[bool] { return r.Bool(specX, true) },
		map[string]bool{
			"t": true, "TRUE": true, "Enabled": true, "yes": true, "Y": true, "on": true, "1": true, "-2": true,
			"f": false, "False": false, "disabled": false, "NO": false, "n": false, "Off": false, "0": false, "0x0": false,
		}, "true, yes", "", "maybe", "1x", "tru")
}

func TestEnum(t *testing.T) {
	checkKind(t, func(r *params.Registrar) *params.Param[int] {
		return r.Enum(specX, 1, "ignore", "ring", "", "in-order_binary")
	}, map[string]int{"0": 0, "RING": 1, " 3 ": 3, "In-Order_Binary": 3},
		"0|ignore, 1|ring, 3|in-order_binary", "", "2", "4", "-1", "rings")
}

func TestVerbosity(t *testing.T) {
	checkKind(t, func(r *params.Registrar) *params.Param[int] { return r.Verbosity(specX) },
		map[string]int{"none": -1, "error": 0, "Component": 10, "warn": 20, "info": 40, "trace": 60, "debug": 80, "MAX": 100, "7": 7, "1000": 1000},
		"80|debug", "", "loud")
}

func TestDuration(t *testing.T) {
	checkKind(t, func(r *params.Registrar) *params.Param[time.Duration] { return r.Duration(specX, time.Second) },
		map[string]time.Duration{"0": 0, "30": 30 * time.Second, "0.5": time.Second / 2, "30S": 30 * time.Second, "1m30s": 90 * time.Second},
		"30s", "", "-1", "-1s", "soon", "1m30", "99999999999")
}

func TestString(t *testing.T) {
	checkKind(t, func(r *params.Registrar) *params.Param[string] { return r.String(specX, "d") },
		map[string]string{"": "", "A=b c": "A=b c", "~/a,~/b": "/home/u/a,/home/u/b", "a/~/b": "a/~/b"}, "")
}

func TestParsedRunsOncePerSettingAndKeepsItsError(t *testing.T) {
	for text, wantErr := range map[string]error{"four": nil, "missing": fs.ErrNotExist} {
		calls := 0
		s := load(t, api("mpi_x", text))
		p := params.Parsed(s.For("mpi", ""), specX, "", func(text string) (int, error) {
			if calls++; text == "missing" {
				return 9, fs.ErrNotExist
			}
			return len(text), nil
		})
		want := map[string]int{"four": 4}[text]
		if _, err := s.Check(); !errors.Is(err, wantErr) || p.Get() != want || p.In(s.Values()) != want || calls != 2 {
			t.Errorf("%s: value %d and error %v after %d calls; want %d and %v after 2", text, p.Get(), err, calls, want, wantErr)
		}
	}
}
