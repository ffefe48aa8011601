package release

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

// Beside each file in testdata/1.0.0 lies what that release made of it, as effectOf gives it.
// tune.rules was written by its mpibench tune. Package bench opens its benchmark results.
func TestStoredFilesKeepTheirEffect(t *testing.T) {
	t.Chdir("testdata/1.0.0")
	for _, file := range []string{"site.conf", "classic1.rules", "classic2.rules", "json.rules", "tune.rules"} {
		want, err := os.ReadFile(file + ".effect")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := effectOf(file); err != nil || got != string(want) {
			t.Errorf("%s gives the error %v and\n%s\nwant\n%s", file, err, got, want)
		}
	}
}

// effectOf runs a job under a parameter or rules file. It returns the parameters that the file
// sets, the choices that it makes for some collectives, and any warning.
func effectOf(file string) (string, error) {
	var log bytes.Buffer
	withoutTime := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}
	opts := []mpi.Option{
		mpi.WithLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{ReplaceAttr: withoutTime}))),
		mpi.WithParam("coll", "^sm"), mpi.WithParam("coll_base_verbose", "10"), mpi.WithParam("mca_base_param_files", file),
	}
	if strings.HasSuffix(file, ".rules") {
		opts = append(opts, mpi.WithParam("mca_base_param_files", "none"), mpi.WithParam("coll_tuned_dynamic_rules_filename", file))
	}
	var lines []string
	err := mpi.Run(4, func(c *mpi.Comm) (err error) {
		if c.Rank() == 0 {
			for _, p := range c.Session().Params() {
				if strings.HasPrefix(p.Source, "file") {
					lines = append(lines, fmt.Sprintf("%s=%s from %s\n", p.Name, p.Value, p.Source))
				}
			}
		}
		for _, bytes := range []int{8, 8 << 10, 256 << 10} {
			buffer := func(blocks int) mpi.Buffer { return mpi.Slice(make([]float64, blocks*bytes/8)) }
			err = errors.Join(err, c.Bcast(buffer(1), 0), c.Reduce(buffer(1), buffer(1), mpi.Sum, 0),
				c.Allreduce(buffer(1), buffer(1), mpi.Sum), c.Alltoall(buffer(c.Size()), buffer(c.Size())))
		}
		return err
	}, opts...)
	for line := range strings.Lines(log.String()) {
		_, choice, isChoice := strings.Cut(line, " operation=")
		switch {
		case !strings.HasPrefix(line, "level=INFO"):
			lines = append(lines, line)
		case isChoice && strings.Contains(choice, file+":"):
			lines = append(lines, choice)
		}
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), ""), err
}
