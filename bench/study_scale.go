package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"image/color"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/mica-mpi/mica/bench/internal/model"
	"github.com/mica-mpi/mica/framework/coll"
)

const scaleRanksEach, panelsInRow = 64, 3

var scaleNodes = []int{4, 16, 64, 256, 1024}

var scaleCalls = []model.Call{
	{Operation: coll.Barrier}, {Operation: coll.Allreduce, Bytes: 8}, {Operation: coll.Alltoall, Bytes: 8},
	{Operation: coll.Bcast, Bytes: 2 * mib}, {Operation: coll.Reduce, Bytes: 2 * mib}, {Operation: coll.Allreduce, Bytes: 16 * mib},
	{Operation: coll.Allgather, Bytes: kib}, {Operation: coll.ReduceScatterBlock, Bytes: kib}, {Operation: coll.Gather, Bytes: kib},
}

// A curve is one call's microseconds against the nodes, with han or without.
type curve struct {
	name   string
	style  draw.GlyphStyle
	points plotter.XYs
}

// studyScale draws model.png, and gives han's time over tuned's.
func studyScale(ctx context.Context, dir string) (string, error) {
	heading := []string{"Nodes"}
	for _, nodes := range scaleNodes {
		heading = append(heading, strconv.Itoa(nodes))
	}
	var rows [][]string
	panels := make([][]*plot.Plot, len(scaleCalls)/panelsInRow)
	for i, c := range scaleCalls {
		curves := []curve{{name: "han", style: styles[mica]}, {name: "tuned alone", style: styles[baseline]}}
		cells := []string{callLabel(c.Operation, c.Bytes)}
		for _, c.Nodes = range scaleNodes {
			var times [2]float64
			for k := range curves {
				c.RanksEach, c.Flat = scaleRanksEach, k == 1
				seconds, err := predict(ctx, c, middleCluster)
				if err != nil || seconds == nil {
					return "", cmp.Or(err, fmt.Errorf("%+v: %w", c, model.ErrTooLarge))
				}
				times[k] = seconds[0] / microsecond
				curves[k].points = append(curves[k].points, plotter.XY{X: float64(c.Nodes), Y: times[k]})
			}
			cells = append(cells, figure(times[0]/times[1]))
		}
		fmt.Fprintln(os.Stderr, "simulated", cells[0])
		p, err := panel(cells[0], curves, i == 0)
		if err != nil {
			return "", err
		}
		rows, panels[i/panelsInRow] = append(rows, cells), append(panels[i/panelsInRow], p)
	}
	var text strings.Builder
	writeTable(&text, heading, rows)
	return text.String(), savePanels(panels, filepath.Join(dir, "model.png"))
}

func panel(title string, curves []curve, withLegend bool) (*plot.Plot, error) {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, "Nodes", "Predicted µs"
	p.X.Scale, p.Y.Scale = plot.LogScale{}, plot.LogScale{}
	label := func(value float64) string { return strconv.FormatFloat(value, 'f', 0, 64) }
	p.X.Tick.Marker, p.Y.Tick.Marker = geometricTicks(4, label), geometricTicks(10, label)
	p.Legend.Top, p.Legend.Left = true, true
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{0xe0}, color.Gray{0xe0}
	p.Add(grid)
	for _, c := range curves {
		line, marks, err := plotter.NewLinePoints(c.points)
		if err != nil {
			return nil, err
		}
		marks.GlyphStyle, line.Color, line.Width = c.style, c.style.Color, 1.5
		if p.Add(line, marks); withLegend {
			p.Legend.Add(c.name, line, marks)
		}
	}
	p.Y.Min, p.Y.Max = math.Pow(10, math.Floor(math.Log10(p.Y.Min))), math.Pow(10, math.Ceil(math.Log10(p.Y.Max)))
	return p, nil
}

func savePanels(panels [][]*plot.Plot, path string) error {
	picture := vgimg.New(10*vg.Inch, 8*vg.Inch)
	whole := draw.New(picture)
	style := plot.New().Title.TextStyle
	style.Font.Size = 15
	whole.FillText(style, vg.Point{X: whole.Center().X, Y: whole.Max.Y - 8}, fmt.Sprintf(
		"A model, not a measurement: %d ranks a node, %.0f Gbit/s links, %.0f µs of latency",
		scaleRanksEach, 8*nanosecond/middleCluster.LinkByte, middleCluster.Across.Latency/microsecond))
	tiles := draw.Tiles{Rows: len(panels), Cols: panelsInRow, PadTop: 40, PadLeft: 6, PadRight: 10, PadBottom: 6, PadX: 14, PadY: 14}
	for i, row := range plot.Align(panels, tiles, whole) {
		for j, canvas := range row {
			panels[i][j].Draw(canvas)
		}
	}
	var encoded bytes.Buffer
	if _, err := (vgimg.PngCanvas{Canvas: picture}).WriteTo(&encoded); err != nil {
		return err
	}
	return os.WriteFile(path, encoded.Bytes(), 0o644)
}
