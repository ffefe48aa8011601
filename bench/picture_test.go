package main

import (
	"encoding/xml"
	"math"
	"testing"
)

func TestThePictureShowsEveryCaseOnItsSideOfTheLine(t *testing.T) {
	ratios := []float64{0.03, 0.5, 0.5, 0.5, 0.51, 0.98, 1, 1.02, 21}
	all := sample()
	s := &all.Sets[0]
	s.Rounds, s.Programs, s.Rows = 1, []program{mica, openMPI}, nil
	for i, ratio := range ratios {
		s.Rows = append(s.Rows, timed(benchCase{"<b>&", 8 * i}, map[program][]float64{mica: {ratio}, openMPI: {1}}))
	}
	var picture struct {
		Labels []struct {
			X    float64 `xml:"x,attr"`
			Text string  `xml:",chardata"`
		} `xml:"g>text"`
		Dots []struct {
			X float64 `xml:"cx,attr"`
			Y float64 `xml:"cy,attr"`
		} `xml:"g>g>circle"`
	}
	must(t, xml.Unmarshal([]byte(all.picture()), &picture))
	ticks := make(map[string]float64)
	for _, label := range picture.Labels {
		ticks[label.Text] = label.X
	}
	if len(picture.Dots) != len(ratios) {
		t.Fatalf("%d dots for %d cases", len(picture.Dots), len(ratios))
	}
	for i, d := range picture.Dots {
		want := ticks["1"] + math.Log2(ratios[i])*(ticks["32"]-ticks["1/64"])/11
		if math.Abs(d.X-want) > 1 {
			t.Errorf("ratio %v is at %v, where the axis puts it at %v", ratios[i], d.X, want)
		}
		for _, other := range picture.Dots[:i] {
			if math.Hypot(d.X-other.X, d.Y-other.Y) < dotPitch {
				t.Errorf("the dot of %v covers another", ratios[i])
			}
		}
	}
}
