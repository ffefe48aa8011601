package main

import (
	"cmp"
	"fmt"
	"image/color"
	"math"
	"os"
	"path/filepath"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	smallestPlotted = 8
	largestPlotted  = 4 * mib
)

// A chart draws one benchmark against its sizes.
type chart struct {
	file, benchmark, title, axis string
	logarithmic                  bool
	y                            func(bytes int, microseconds float64) float64
}

func elapsed(_ int, microseconds float64) float64 { return microseconds }

func gigabytesPerSecond(bytes int, microseconds float64) float64 {
	return float64(bytes) / microseconds / 1e3
}

var charts = []chart{
	{"latency.png", "pingpong", "Ping-pong latency: half a round trip", "µs (lower is better)", true, elapsed},
	{"bandwidth.png", "stream", "Streaming bandwidth", "GB/s (higher is better)", false, gigabytesPerSecond},
}

// styles tell the libraries apart by shape too, for readers who cannot by color.
var styles = map[program]draw.GlyphStyle{
	baseline: {Color: color.Gray{0x60}, Radius: 3, Shape: draw.RingGlyph{}},
	mica:     {Color: color.RGBA{0x00, 0x72, 0xb2, 0xff}, Radius: 3, Shape: draw.CircleGlyph{}},
	openMPI:  {Color: color.RGBA{0xd5, 0x5e, 0x00, 0xff}, Radius: 3, Shape: draw.BoxGlyph{}},
	mpich:    {Color: color.RGBA{0x00, 0x9e, 0x73, 0xff}, Radius: 3, Shape: draw.PyramidGlyph{}},
}

func plottedCases() (cases []benchCase) {
	for _, c := range charts {
		for bytes := smallestPlotted; bytes <= largestPlotted; bytes *= 2 {
			cases = append(cases, benchCase{c.benchmark, bytes})
		}
	}
	return cases
}

// drawPlots does nothing unless the set plots was measured.
func (all *results) drawPlots(dir string) error {
	s, found := all.find(plotsSet)
	if !found {
		return nil
	}
	for _, c := range charts {
		// A logarithmic axis has no place for 0 bytes.
		rows := slices.DeleteFunc(slices.Clone(s.Rows), func(r row) bool { return r.Benchmark != c.benchmark || r.Bytes == 0 })
		if len(rows) < 2 {
			return fmt.Errorf("%s needs %s at two sizes or more", c.file, c.benchmark)
		}
		slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.Bytes, b.Bytes) })
		p := c.frame(fmt.Sprintf("%d ranks in shared memory; %s", s.Ranks, cmp.Or(s.Setup, &all.setup).hardware()))
		for _, library := range s.Programs {
			if err := c.addCurve(p, library, rows); err != nil {
				return err
			}
		}
		if !c.logarithmic {
			p.Y.Min = 0
		}
		path := filepath.Join(dir, c.file)
		if err := p.Save(7*vg.Inch, 4*vg.Inch, path); err != nil {
			return err
		}
		fmt.Fprintln(os.Stderr, "drew", path)
	}
	return nil
}

func (c chart) frame(subtitle string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.Title.Padding = c.title+"\n"+subtitle, 8
	p.X.Label.Text, p.Y.Label.Text = "Message size", c.axis
	p.X.Scale = plot.LogScale{}
	p.X.Tick.Marker = geometricTicks(8, func(bytes float64) string { return sizeLabel(int(bytes)) })
	if c.logarithmic {
		p.Y.Scale = plot.LogScale{}
		p.Y.Tick.Marker = geometricTicks(10, func(value float64) string { return fmt.Sprintf("%.6g", value) })
	}
	p.Legend.Top, p.Legend.Left, p.Legend.XOffs = true, true, 12
	p.Legend.Padding = 4
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{0xe0}, color.Gray{0xe0}
	p.Add(grid)
	return p
}

func (c chart) addCurve(p *plot.Plot, library program, rows []row) error {
	var points plotter.XYs
	for _, r := range rows {
		points = append(points, plotter.XY{X: float64(r.Bytes), Y: c.y(r.Bytes, median(r.Values[library]))})
	}
	line, marks, err := plotter.NewLinePoints(points)
	if err != nil {
		return err
	}
	marks.GlyphStyle = styles[library]
	line.Color, line.Width = marks.Color, 1.5
	p.Add(line, marks)
	p.Legend.Add(string(library), line, marks)
	return nil
}

// geometricTicks marks each power of base.
func geometricTicks(base float64, label func(float64) string) plot.TickerFunc {
	return func(low, high float64) (ticks []plot.Tick) {
		for power := math.Floor(math.Log(low) / math.Log(base)); math.Pow(base, power) <= high; power++ {
			if value := math.Pow(base, power); value >= low {
				ticks = append(ticks, plot.Tick{Value: value, Label: label(value)})
			}
		}
		return ticks
	}
}
