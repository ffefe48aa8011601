package main

import (
	"fmt"
	"math"
	"strings"

	svg "github.com/ajstarks/svgo"
)

// The picture's measures, in pixels.
const (
	pictureWidth = 900
	axisLeft     = 270
	axisRight    = pictureWidth - 30
	headerHeight = 64
	footerHeight = 44
	dotPitch     = 7
	bandMargin   = 26
)

const (
	aheadColor  = "#0072b2"
	behindColor = "#d55e00"
)

// A band is one set in the picture: a dot for each case, stacked where they would overlap.
type band struct {
	setResult
	score
	dots   []dot
	height int
}

type dot struct {
	caseRatio
	x, dy int
}

// A ratioAxis is logarithmic, from one power of two to another.
type ratioAxis struct{ low, high int }

func (a ratioAxis) x(ratio float64) int {
	return axisLeft + int(math.Round((math.Log2(ratio)-float64(a.low))/float64(a.high-a.low)*(axisRight-axisLeft)))
}

func (all *results) layOut() (bands []band, axis ratioAxis) {
	axis = ratioAxis{-2, 1}
	for _, s := range all.Sets {
		if sc, scored := s.score(); scored && !s.Borrowed {
			bands = append(bands, band{setResult: s, score: sc})
			axis.low = min(axis.low, int(math.Floor(math.Log2(s.caseRatios()[0].ratio))))
			axis.high = max(axis.high, int(math.Ceil(math.Log2(sc.worst.ratio))))
		}
	}
	for i := range bands {
		bands[i].stackDots(axis)
	}
	return bands, axis
}

// stackDots puts each dot, from left to right, in the free lane that is nearest the band's middle.
func (b *band) stackDots(axis ratioAxis) {
	var freeFrom []int // for each lane
	for _, c := range b.caseRatios() {
		x, lane := axis.x(c.ratio), 0
		for lane < len(freeFrom) && x < freeFrom[lane] {
			lane++
		}
		if lane == len(freeFrom) {
			freeFrom = append(freeFrom, 0)
		}
		freeFrom[lane] = x + dotPitch
		b.dots = append(b.dots, dot{c, x, (lane + 1) / 2 * dotPitch * (1 - lane%2*2)})
	}
	b.height = len(freeFrom)*dotPitch + 2*bandMargin
}

// picture returns an SVG of every case's ratio, with a line at 1.
func (all *results) picture() string {
	bands, axis := all.layOut()
	bottom := headerHeight
	for _, b := range bands {
		bottom += b.height
	}
	var text strings.Builder
	canvas := svg.New(&text)
	canvas.Startview(pictureWidth, bottom+footerHeight, 0, 0, pictureWidth, bottom+footerHeight)
	canvas.Rect(0, 0, pictureWidth, bottom+footerHeight, "fill:white")
	canvas.Gstyle("font:12px sans-serif;fill:#222")
	canvas.Text(12, 24, "Mica's time over its faster rival's", "font-size:16px;font-weight:bold")
	canvas.Text(12, 44, "A dot is a case, and a bar a set's geometric mean. Left of 1, Mica is faster.")
	for power := axis.low; power <= axis.high; power++ {
		x, stroke := axis.x(math.Exp2(float64(power))), "stroke:#ddd"
		if power == 0 {
			stroke = "stroke:#222"
		}
		canvas.Line(x, headerHeight, x, bottom, stroke)
		canvas.Text(x, bottom+20, powerOfTwo(power), "text-anchor:middle")
	}
	top := headerHeight
	for _, b := range bands {
		b.draw(canvas, axis, top)
		top += b.height
	}
	canvas.Gend()
	canvas.End()
	return text.String()
}

func powerOfTwo(power int) string {
	if power < 0 {
		return fmt.Sprintf("1/%g", math.Exp2(float64(-power)))
	}
	return fmt.Sprintf("%g", math.Exp2(float64(power)))
}

func (b band) draw(canvas *svg.SVG, axis ratioAxis, top int) {
	middle := top + b.height/2
	canvas.Line(12, top, axisRight, top, "stroke:#ddd")
	canvas.Text(12, middle-10, fmt.Sprintf("%s: %.2f", b.Name, b.mean), "font-weight:bold")
	canvas.Text(12, middle+5, "beside "+b.rivals())
	canvas.Text(12, middle+20, "worst: "+b.formatCase(b.worst))
	for _, d := range b.dots {
		fill := aheadColor
		if d.ratio > 1 {
			fill = behindColor
		}
		canvas.Gstyle("fill:" + fill)
		canvas.Title(b.formatCase(d.caseRatio))
		canvas.Circle(d.x, middle+d.dy, dotPitch/2)
		canvas.Gend()
	}
	canvas.Line(axis.x(b.mean), top+bandMargin/2, axis.x(b.mean), top+b.height-bandMargin/2, "stroke:#222;stroke-width:3")
}
