package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

func fileOf(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "m.mtx")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// solved returns what a job prints, and the x that it writes.
func solved(t *testing.T, ranks int, inputs ...string) (printed string, x []float64, err error) {
	t.Helper()
	var out strings.Builder
	j := job{inputs: inputs, output: filepath.Join(t.TempDir(), "x.mtx"), tolerance: 1e-13, iterations: 500}
	if err := mpi.Run(ranks, func(world *mpi.Comm) error { return j.run(world, &out) }); err != nil {
		return "", nil, err
	}
	written, err := readMarket(j.output)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range written.entries {
		x = append(x, e.Value)
	}
	return out.String(), x, nil
}

func TestAnyNumberOfRanksGivesTheSameBits(t *testing.T) {
	const n, links = 101, 300
	random := rand.New(rand.NewPCG(1, 2))
	a := fmt.Sprintf("%%%%MatrixMarket matrix coordinate real symmetric\n%d %[1]d %d\n", n, n+3*links)
	for i := range n {
		a += fmt.Sprintln(i+1, i+1, 0.5)
	}
	for range links {
		j, weight := 1+random.IntN(n-1), random.ExpFloat64()
		i := j + 1 + random.IntN(n-j)
		a += fmt.Sprintln(i, i, weight) + fmt.Sprintln(j, j, weight) + fmt.Sprintln(i, j, -weight)
	}
	b := fmt.Sprintf("%%%%MatrixMarket matrix array real general\n%d 1\n", n)
	for range n {
		b += fmt.Sprintln(random.NormFloat64())
	}
	inputs := []string{fileOf(t, a), fileOf(t, b)}
	want, wantX, err := solved(t, 1, inputs...)
	if err != nil {
		t.Fatal(err)
	}
	s, _ := readSystem(inputs)
	for _, e := range s.entries {
		s.b[e.Row] -= e.Value * wantX[e.Column]
	}
	for row, residual := range s.b {
		if !(math.Abs(residual) < 1e-11) {
			t.Fatalf("row %d has a residual of %v", row, residual)
		}
	}
	for _, ranks := range []int{2, 3, 7, 16} {
		if got, x, err := solved(t, ranks, inputs...); err != nil || got != want || fmt.Sprint(x) != fmt.Sprint(wantX) {
			t.Errorf("%d ranks give %v and\n%s%v\nwant\n%s%v", ranks, err, got, x, want, wantX)
		}
	}
}

func TestEveryFormOfFileOnMoreRanksThanRows(t *testing.T) {
	b := fileOf(t, "%%MatrixMarket matrix coordinate integer general\n2 1 2\n2 1 7\n1 1 6\n")
	for _, a := range []string{
		"coordinate real general\n% a comment\n\n2 2 4\n1 1 4\n1 2 1\n2 1 1\n2 2 3e0\n",
		"coordinate integer symmetric\r\n2 2 3\r\n1 1 4\r\n2 1 1\r\n2 2 3",
		"array real general\n2 2\n4\n1\n1\n3\n",
		"ARRAY real symmetric\n2 2\n4\n1\n3\n",
	} {
		if _, x, err := solved(t, 3, fileOf(t, "%%MatrixMarket matrix "+a), b); err != nil || fmt.Sprintf("%.9f", x) != "[1.000000000 2.000000000]" {
			t.Errorf("%q gives %v and %v", a, x, err)
		}
	}
}

func TestBadSystemsAreRefused(t *testing.T) {
	for a, want := range map[string]string{
		"complex general\n1 1 1\n1 1 1 0\n":                  "m.mtx:1: this is not the banner",
		"real general\n1 1 1\n1 2 1\n":                       `m.mtx:3: "2" is not a whole number from 1 to 1`,
		"real general\n1 1 1\n1 1 NaN\n":                     "not a finite number",
		"real general\n1 1 2\n1 1 1\n":                       "ends too soon",
		"real general\n1 1 0\n1 1 1\n":                       "more values",
		"real general\n2000000000 2000000000 1\n1 1 1\n":     "must be square with a full diagonal",
		"real general\n2 2 2\n1 1 1\n2 2 -2\n":               "not positive definite",
		"real general\n2 2 4\n1 1 1\n1 2 9\n2 1 -9\n2 2 1\n": "in 500 iterations",
	} {
		if _, _, err := solved(t, 2, fileOf(t, "%%MatrixMarket matrix coordinate "+a)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", a, err, want)
		}
	}
}
