package mca

import (
	"slices"
	"strings"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/params"
)

// ParamsWith returns the parameters for a selection made now with info.
func (f *Framework) ParamsWith(info map[string]string) (*params.Values, error) {
	values, err := f.override(f.set.Values(), info)
	if err != nil {
		return nil, err
	}
	if _, err := f.CheckList(values); err != nil {
		return nil, err
	}
	for _, c := range f.Components {
		if c.Unavailable != "" && !c.askedAtStart && f.List.In(values).AsksFor(c) {
			return nil, errs.New(errs.ErrArg, "%s asks for %s, which is not open: %s", f.Setting(values), c.Name, c.Unavailable)
		}
	}
	return values, nil
}

// RequestParams lays a request's info over the parameters of a finished selection.
// It may not change the list or a priority; the error then points to constructor.
// With an error, it returns base.
func (f *Framework) RequestParams(base *params.Values, info map[string]string, constructor string) (*params.Values, error) {
	values, err := f.override(base, info)
	if err != nil || values == base {
		return base, err
	}
	before := base.Describe()
	for _, d := range values.Describe() {
		if d.Name != f.Name && !strings.HasSuffix(d.Name, "_priority") {
			continue
		}
		if !slices.ContainsFunc(before, func(b params.Description) bool { return b.Name == d.Name && b.Value == d.Value }) {
			return base, errs.New(errs.ErrArg, "%s=%s chooses among components, which a request cannot do; pass it to %s", d.Name, d.Value, constructor)
		}
	}
	return values, nil
}

func (f *Framework) override(base *params.Values, info map[string]string) (*params.Values, error) {
	if len(info) > 0 && !f.TakesInfo {
		return nil, errs.New(errs.ErrArg, "%s parameters cannot be set by Info; set them for the whole session", f.Name)
	}
	return base.Override(f.Name, info)
}
