package main

import (
	"bytes"
	"image"
	"image/color"
	"image/color/palette"
	"image/draw"
	"image/png"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

const testSteps = 12

// sequential diffuses a picture with no tiles, halos or messages.
func sequential(picture image.Image) []byte {
	w, h := picture.Bounds().Dx(), picture.Bounds().Dy()
	now := make([]float32, w*h)
	for i := range now {
		now[i] = 300 + float32(color.Gray16Model.Convert(picture.At(i%w, i/w)).(color.Gray16).Y)*1000/65535
	}
	at := func(x, y int) float32 { return now[min(max(y, 0), h-1)*w+min(max(x, 0), w-1)] }
	for range testSteps {
		next := make([]float32, w*h)
		for i := range next {
			x, y := i%w, i/w
			next[i] = at(x, y)/2 + (at(x, y-1)+at(x, y+1)+at(x-1, y)+at(x+1, y))/8
		}
		now = next
	}
	shades := make([]byte, w*h)
	for i, kelvin := range now {
		shades[i] = byte((kelvin-300)*255/1000 + 0.5)
	}
	return shades
}

// writeNoise fills picture at random and saves it.
func writeNoise(t *testing.T, picture draw.Image) (path string) {
	t.Helper()
	random := rand.New(rand.NewPCG(3, 4))
	channel := func() uint16 { return uint16(random.Uint32()) }
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			picture.Set(x, y, color.NRGBA64{channel(), channel(), channel(), channel()})
		}
	}
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, picture); err != nil {
		t.Fatal(err)
	}
	return writeFile(t, encoded.Bytes())
}

func writeFile(t *testing.T, content []byte) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "picture.png")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func checkResult(t *testing.T, path string, from image.Image) {
	t.Helper()
	got, err := png.Decode(bytes.NewReader(readFile(t, path)))
	if err != nil {
		t.Fatal(err)
	}
	if got.Bounds() != from.Bounds() || !bytes.Equal(got.(*image.Paletted).Pix, sequential(from)) {
		t.Fatalf("%s differs from the sequential result", filepath.Base(path))
	}
}

func TestAnyPictureOnAnyNumberOfRanks(t *testing.T) {
	for name, picture := range map[string]draw.Image{
		"one pixel":  image.NewGray(image.Rect(0, 0, 1, 1)),
		"one row":    image.NewGray16(image.Rect(0, 0, 40, 1)),
		"one column": image.NewNRGBA(image.Rect(0, 0, 1, 5)),
		"tiny":       image.NewNRGBA64(image.Rect(0, 0, 3, 2)),
		"palette":    image.NewPaletted(image.Rect(0, 0, 37, 29), palette.Plan9),
	} {
		t.Run(name, func(t *testing.T) {
			in := writeNoise(t, picture)
			for _, ranks := range []int{1, 2, 4, 7, 9} {
				t.Logf("%d ranks", ranks)
				cfg := config{in: in, out: filepath.Join(t.TempDir(), "out.png"), steps: testSteps}
				if err := mpi.Run(ranks, func(world *mpi.Comm) error { return run(world, cfg, io.Discard) }); err != nil {
					t.Fatal(err)
				}
				checkResult(t, cfg.out, picture)
			}
		})
	}
}

func TestSaveKeepsLinksAndPrivacy(t *testing.T) {
	target, link := writeFile(t, []byte("old")), filepath.Join(t.TempDir(), "link.png")
	if err := os.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
	black := image.NewGray(image.Rect(0, 0, 2, 2))
	if err := save(link, temperatures(black)); err != nil {
		t.Fatal(err)
	}
	checkResult(t, target, black)
	if info, err := os.Stat(target); err != nil || info.Mode() != 0o600 {
		t.Errorf("got %v, %v; want the mode that the file had", info, err)
	}
}
