package params_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/params"
)

// FuzzSettings gives a command line any words. What is accepted must be shown in a
// form that can be given again, and any variable must be one that can be set.
func FuzzSettings(f *testing.F) {
	for _, seed := range []string{
		"--mca|mpi_int|0x10k|-mca|mpi_bool|Yes|--mca|mpi_enum=TWO|--|--mca",
		"--mca|mpi_verbosity|20|--mca|mpi_duration|1.5|--mca|a.b|1|--mca|a|2",
		"--mca|mca_base_env_list|A=b=c; B;;OMPI_MCA_mpi_int=010;C*",
		"--mca|mca_base_env_list_delimiter|+|--mca|mca_base_env_list|A=1;2+B=3|--mca|smsc|^cma",
	} {
		f.Add(seed)
	}
	load := func(src params.Sources) (set *params.Set, shown []params.Setting, err error) {
		src.API = append(src.API, params.Setting{Name: "mca_base_param_files", Value: "none"}, params.Setting{Name: "mca_base_envar_file_prefix"})
		if set, err = params.Load(src); err != nil {
			return nil, nil, err
		}
		r := set.For("mpi", "")
		r.Int(params.Spec{Name: "int"}, 0, -5, 1<<40)
		r.Bool(params.Spec{Name: "bool"}, false)
		r.Enum(params.Spec{Name: "enum"}, 0, "zero", "one", "two")
		r.Verbosity(params.Spec{Name: "verbosity"})
		r.Duration(params.Spec{Name: "duration"}, 0)
		for _, d := range set.Values().Describe() {
			if strings.HasPrefix(d.Name, "mpi_") {
				shown = append(shown, params.Setting{Name: d.Name, Value: d.Value})
			}
		}
		_, err = set.Check()
		return set, shown, err
	}
	f.Fuzz(func(t *testing.T, words string) {
		set, shown, err := load(params.Sources{Args: strings.Split(words, "|")})
		if err != nil {
			if !errors.Is(err, errs.ErrArg) {
				t.Fatalf("%v is no ErrArg", err)
			}
			return
		}
		if _, again, err := load(params.Sources{API: slices.Clone(shown)}); err != nil || !slices.Equal(again, shown) {
			t.Fatalf("%v reads back as %v, %v", shown, again, err)
		}
		for _, variable := range set.Exports() {
			if strings.Index(variable, "=") < 1 || strings.Contains(variable, "\x00") {
				t.Fatalf("%q cannot be set", variable)
			}
		}
	})
}
