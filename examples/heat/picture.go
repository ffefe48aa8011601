package main

import (
	"image"
	"image/color"
	"math"
)

// Black, or transparent, is cold and white is hot.
const coldKelvin, hotKelvin = 300, 1300

// field is a picture as temperatures, row by row.
type field struct {
	size   image.Point
	kelvin []float32
}

func temperatures(picture image.Image) field {
	b := picture.Bounds()
	f := field{b.Size(), make([]float32, 0, b.Dx()*b.Dy())}
	for y := b.Min.Y; y < b.Max.Y; y++ {
		for x := b.Min.X; x < b.Max.X; x++ {
			gray := color.Gray16Model.Convert(picture.At(x, y)).(color.Gray16)
			f.kelvin = append(f.kelvin, coldKelvin+float32(gray.Y)*(hotKelvin-coldKelvin)/math.MaxUint16)
		}
	}
	return f
}

// thermogram gives each temperature one of 256 colors of glowing iron.
func thermogram(f field) image.Image {
	stops := [][3]int{{8, 6, 24}, {72, 16, 110}, {190, 48, 90}, {248, 130, 24}, {252, 214, 80}, {255, 255, 236}}
	const shades = 255 / 5 // from one stop to the next
	palette := make(color.Palette, 256)
	for i := range palette {
		from, to := stops[i/shades], stops[(i+shades-1)/shades]
		mix := func(c int) uint8 { return uint8(from[c] + (to[c]-from[c])*(i%shades)/shades) }
		palette[i] = color.RGBA{mix(0), mix(1), mix(2), 255}
	}
	picture := image.NewPaletted(image.Rectangle{Max: f.size}, palette)
	for i, k := range f.kelvin {
		picture.Pix[i] = uint8((k-coldKelvin)*255/(hotKelvin-coldKelvin) + 0.5)
	}
	return picture
}

// sunflower draws the built-in picture: hot seeds, each a golden angle past the last.
func sunflower() image.Image {
	const width, height, seeds = 1200, 600, 700
	picture := image.NewGray(image.Rect(0, 0, width, height))
	for i := range seeds {
		sin, cos := math.Sincos(float64(i) * 2 * math.Pi / (math.Phi * math.Phi))
		distance := 26 * math.Sqrt(float64(i))
		center := image.Pt(width/2+int(distance*cos), height/2+int(distance*sin))
		radius := int(21 - distance/48)
		for y := -radius; y <= radius; y++ {
			for x := -radius; x <= radius; x++ {
				if x*x+y*y <= radius*radius {
					picture.SetGray(center.X+x, center.Y+y, color.Gray{Y: 255})
				}
			}
		}
	}
	return picture
}
