package tuned

import (
	"fmt"
	"slices"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/algorithm"
	"github.com/mica-mpi/mica/params"
)

// warnOfIdleSettings reports the parts of the rules file that were passed over,
// and each tuning parameter that no call on this communicator can use.
func (m *module) warnOfIdleSettings() {
	if m.file != nil {
		for _, note := range m.file.Notes {
			m.warnOnce(note, note)
		}
	}
	values := m.comm.Params()
	// A parameter that several operations inherit is idle only if it is so in all.
	var changed, used []*params.Param[int]
	for op := range coll.Operation(len(menus)) {
		for _, k := range m.changed[op] {
			param := k.param(values)
			changed = append(changed, param)
			if m.mayUse(op, k.field) {
				used = append(used, param)
			}
		}
	}
	for _, param := range changed {
		if !slices.Contains(used, param) {
			m.warnOnce(param.Name(), fmt.Sprintf(
				"%s (from %s) has no effect on a communicator of %d ranks: no algorithm that is forced or can be chosen there uses it",
				param.Name(), param.Source(values), m.comm.Size()))
		}
	}
}

// mayUse reports whether the field shapes an algorithm that op can be given,
// fallbacks aside.
func (m *module) mayUse(op coll.Operation, field algorithm.Field) bool {
	uses := func(number int) bool { return menus[op].numbered(number).Algorithm.Uses(field) }
	if number := m.operations[op].forced(m.comm.Params()); number != 0 {
		return uses(number)
	}
	return slices.ContainsFunc(m.block(op).Algorithms(), uses) || slices.ContainsFunc(defaults[op], func(r row) bool {
		return r.ranks.holds(m.comm.Size()) && r.algorithm.Uses(field)
	})
}

func (c *component) warnOnce(subject, message string) {
	if _, repeated := c.warned.LoadOrStore(subject, true); !repeated {
		c.log.Warn(message)
	}
}
