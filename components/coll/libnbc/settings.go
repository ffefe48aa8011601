package libnbc

import (
	"math"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/algorithm"
	"github.com/mica-mpi/mica/params"
)

const (
	defaultPriority = 10
	defaultRadix    = 4
)

type settings struct {
	priority   *params.Param[int]
	radix      *params.Param[int]
	skipBytes  *params.Param[bool]
	algorithms map[coll.Operation]*params.Param[int]
}

func (s *settings) RegisterParams(r *params.Registrar) {
	s.priority = r.Int(params.Spec{
		Name: "priority",
		Help: "Priority of the libnbc component. A negative one declines.",
	}, defaultPriority, math.MinInt, math.MaxInt)
	s.radix = r.Int(params.Spec{
		Name: "ibcast_knomial_radix",
		Help: "Radix of the tree of the knomial ibcast algorithm.",
	}, defaultRadix, 2, math.MaxInt32)
	s.skipBytes = r.Bool(params.Spec{
		Name: "ibcast_skip_dt_decision",
		Help: "Choose the ibcast algorithm by the number of ranks alone: linear up to 4, else binomial. " +
			"If false, more than 4 ranks use chain from 64 KiB.",
	}, true)

	s.algorithms = make(map[coll.Operation]*params.Param[int], len(menus))
	for op := range coll.Operations() {
		if menus[op] == nil {
			continue
		}
		names := []string{"ignore"}
		for _, choice := range menus[op] {
			names = append(names, choice.Name)
		}
		s.algorithms[op] = r.Enum(params.Spec{
			Name: op.Slot(coll.Nonblocking) + "_algorithm",
			Help: "Algorithm of " + op.Slot(coll.Nonblocking) + " and " + op.Slot(coll.Persistent) +
				". With ignore, or where its preconditions fail, libnbc chooses.",
			Level: 5, Scope: params.All,
		}, 0, names...)
	}
}

// forced returns the algorithm that the user chose for op, if any.
func (s *settings) forced(op coll.Operation, values *params.Values) (algorithm.Choice, bool) {
	param := s.algorithms[op]
	if param == nil || param.In(values) == 0 {
		return algorithm.Choice{}, false
	}
	choice := menus[op][param.In(values)-1]
	choice.Tuning.Radix = s.radix.In(values)
	return choice, true
}

// warnOfIdleSettings has one rank report, once, a setting that cannot take effect.
func (c *component) warnOfIdleSettings(comm *coll.Comm, values *params.Values) {
	if comm.Rank() != 0 || comm.Size() == 1 && !c.alone {
		return
	}
	choice, forced := c.forced(coll.Bcast, values)
	selector := c.algorithms[coll.Bcast].Name()
	if c.radix.In(values) != defaultRadix && choice.Algorithm != algorithm.BcastKnomial {
		c.radixWarning.Do(func() {
			c.log.Warn(c.radix.Name()+" has no effect unless "+selector+" is knomial", "source", c.radix.Source(values))
		})
	}
	if forced && !c.skipBytes.In(values) {
		c.decisionWarning.Do(func() {
			c.log.Warn(c.skipBytes.Name()+" has no effect while "+selector+" is set", "source", c.skipBytes.Source(values))
		})
	}
}
