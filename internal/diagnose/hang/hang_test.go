package hang

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// doing makes a report for each rank whose activity is not empty.
func doing(activities ...string) []Report {
	var reports []Report
	for rank, activity := range activities {
		if activity != "" {
			reports = append(reports, Report{Rank: rank, Activity: activity})
		}
	}
	slices.Reverse(reports)
	return reports
}

func TestSummarize(t *testing.T) {
	const all, recv = "in Allreduce #41 on world", "in Recv from 0, tag 7"
	for _, tc := range []struct {
		activities []string
		want       string
	}{
		{[]string{all, all, all, recv}, "ranks 0-2 are " + all + "; rank 3 is " + recv + "\nrank 3 is the odd one out"},
		{[]string{recv, all, all}, "ranks 1-2 are " + all + "; rank 0 is " + recv + "\nrank 0 is the odd one out"},
		{[]string{all, "", all, all}, "ranks 0, 2-3 are " + all + "; rank 1 did not answer\nrank 1 is the odd one out"},
		{[]string{all, recv}, "rank 0 is " + all + "; rank 1 is " + recv},
		{[]string{all, all, recv, ""}, "ranks 0-1 are " + all + "; rank 2 is " + recv + "; rank 3 did not answer"},
		{[]string{all, all}, "ranks 0-1 are " + all},
		{[]string{"", ""}, "ranks 0-1 did not answer"},
	} {
		if got := Summarize(doing(tc.activities...), len(tc.activities)); got != tc.want {
			t.Errorf("got:\n%s\nwant:\n%s", got, tc.want)
		}
	}
}

func TestDetailsStartWithTheOddOneOut(t *testing.T) {
	reports := make([]Report, 100)
	for rank := range reports {
		reports[rank] = Report{Rank: rank, Activity: "in Barrier", Details: []string{"last: Bcast"}}
	}
	reports[77] = Report{Rank: 77, Activity: "in Recv", Details: []string{"waits for rank 0", "unmatched: tag 8"}}
	const want = "rank 77 is the odd one out\nrank 77 is in Recv\n  waits for rank 0\n  unmatched: tag 8\nrank 0 is in Barrier\n"
	if got := Summarize(reports, 100); !strings.Contains(got, want) || !strings.HasSuffix(got, "(details of 92 more left out)") {
		t.Errorf("got:\n%s", got)
	}
}

func TestSummaryOfALargeJobIsBounded(t *testing.T) {
	reports := make([]Report, 4096)
	details := slices.Repeat([]string{"detail"}, 1000)
	for rank := range reports {
		reports[rank] = Report{Rank: rank, Activity: fmt.Sprint("in Recv from ", rank%100), Details: details}
	}
	if got := Summarize(reports, len(reports)); len(got) > 4096 {
		t.Errorf("the summary has %d bytes", len(got))
	}
	if slices.ContainsFunc(details, func(line string) bool { return line != "detail" }) {
		t.Error("Summarize changed the caller's details")
	}
}

func TestEveryRankIsListedAtItsSites(t *testing.T) {
	reports := make([]Report, 100)
	for rank := range reports {
		reports[rank] = Report{Rank: rank, Activity: "in Bcast", Sites: []string{"Bcast at a.go:1"}}
	}
	reports[50].Sites = []string{"Bcast at a.go:9", "Recv at b.go:2"}
	reports[99].Sites = append(reports[99].Sites, "Recv at b.go:2")
	const want = "ranks 0-99 are in Bcast\nrank 50: Bcast at a.go:9\nranks 50, 99: Recv at b.go:2\nranks 0-49, 51-99: Bcast at a.go:1"
	if got := Summarize(reports, 100); got != want {
		t.Errorf("got:\n%s", got)
	}
}
