package wholefile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestWriteGoesThroughALink(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	if err := errors.Join(Write(file, []byte("old"), nil), os.Symlink(file, link), Check(link), Write(link, []byte("new"), nil)); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(file)
	if left, _ := os.ReadDir(dir); string(text) != "new" || len(left) != 2 {
		t.Errorf("the file holds %q, among %v", text, left)
	}
}

func TestWhatCannotBeReplaced(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{"", dir, filepath.Join(dir, "absent", "file")} {
		if Check(path) == nil || Write(path, nil, nil) == nil {
			t.Errorf("%q was accepted", path)
		}
	}
}
