package main

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// maxPixels keeps a small file that claims a vast picture from exhausting memory.
const maxPixels = 1 << 27

// load reads a PNG file, or draws the built-in picture if path is empty.
func load(path string) (field, error) {
	if path == "" {
		return temperatures(sunflower()), nil
	}
	picture, err := decode(path)
	if err != nil {
		return field{}, fmt.Errorf("cannot read %q: %w", path, cause(err))
	}
	return temperatures(picture), nil
}

func decode(path string) (image.Image, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var header bytes.Buffer
	size, err := png.DecodeConfig(io.TeeReader(file, &header))
	if err != nil {
		return nil, err
	}
	if size.Width*size.Height > maxPixels {
		return nil, fmt.Errorf("%d x %d pixels is more than the limit of %d", size.Width, size.Height, maxPixels)
	}
	return png.Decode(io.MultiReader(&header, file))
}

// checkWritable finds out before the work whether save can succeed.
func checkWritable(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err == nil {
		err = file.Close()
	}
	if isNew := path != "" && errors.Is(err, fs.ErrNotExist); err != nil && !isNew {
		return writeError(path, err)
	}
	draft, _ := draftFor(path)
	if draft == "" {
		return nil
	}
	if err := os.WriteFile(draft, nil, 0o666); err != nil {
		return writeError(path, err)
	}
	return writeError(path, os.Remove(draft))
}

// save replaces the file at path only once the new picture is complete.
func save(path string, f field) error {
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, thermogram(f)); err != nil {
		return writeError(path, err)
	}
	draft, target := draftFor(path)
	if draft == "" {
		return writeError(path, os.WriteFile(target, encoded.Bytes(), 0o666))
	}
	defer os.Remove(draft)
	mode := fs.FileMode(0o666)
	if old, err := os.Stat(target); err == nil {
		mode = old.Mode()
	}
	err := os.WriteFile(draft, encoded.Bytes(), mode)
	if err == nil {
		err = os.Rename(draft, target)
	}
	return writeError(path, err)
}

// draftFor follows links to the target, and names a new file beside it. A device
// or pipe must not be replaced, and gets no draft.
func draftFor(path string) (draft, target string) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", path
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return filepath.Join(filepath.Dir(path), ".heat-"+rand.Text()), path
}

func writeError(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %q: %w", path, cause(err))
}

// cause drops the path that an error repeats.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
