package ompiinfo

import (
	"fmt"
	"io"
	"log/slog"
	"slices"

	"github.com/mica-mpi/mica/internal/mca"
	"github.com/mica-mpi/mica/internal/session"
)

// question is the job and the call to explain.
type question struct {
	Ranks int    `json:"ranks"`
	Nodes int    `json:"nodes"`
	MapBy string `json:"map_by"`
	Bytes int    `json:"bytes"`
}

// mappings has the values of --map-by, which are mpirun's, and their usual names.
var mappings = map[string]string{"slot": "by block", "node": "round-robin"}

// placement returns each rank's node. The first nodes take any that are left over.
func (q question) placement() []int {
	nodes := make([]int, q.Ranks)
	for rank := range nodes {
		nodes[rank] = rank % q.Nodes
	}
	if q.MapBy == "slot" {
		slices.Sort(nodes)
	}
	return nodes
}

// explanation is what the world communicator of a job would choose.
type explanation struct {
	question
	// Transport is the component that carries messages between the nodes, or within the only one.
	Transport string `json:"transport"`
	// The first framework that has slots is shown without its name.
	selection
	Others []namedSelection `json:"other_frameworks,omitempty"`

	transportFramework string
}

// selection is one framework's choice among its components.
type selection struct {
	// Enabled has the highest priority first.
	Enabled  []offer   `json:"enabled"`
	Declined []decline `json:"declined"`
	Slots    []slot    `json:"slots"`
	Levels   []level   `json:"levels,omitempty"`
}

// level is the selection among some of the ranks, on which a component runs a part of its calls.
type level struct {
	Component string `json:"component"`
	Name      string `json:"name"`
	Ranks     int    `json:"ranks"`
	Transport string `json:"transport"`
	selection
}

type namedSelection struct {
	Framework string `json:"framework"`
	ChosenFor string `json:"chosen_for"`
	selection
}

type offer struct {
	Component string `json:"component"`
	Priority  int    `json:"priority"`
}

type decline struct {
	Component string `json:"component"`
	Reason    string `json:"reason"`
}

type slot struct {
	Name string `json:"slot"`
	// Component and Algorithm are empty if nothing fills the slot.
	Component string `json:"component"`
	Algorithm string `json:"algorithm"`
	// Beats fill the slot at a lower priority. LeftBy outrank the winner, but do not fill it.
	Beats  []string `json:"beats"`
	LeftBy []string `json:"left_by"`
}

// explain starts such a job and looks, so it cannot disagree with a real one.
func explain(q question, options session.Options, stderr io.Writer) (explanation, error) {
	e := explanation{question: q}
	options.Nodes = q.placement()
	options.Logger = slog.New(slog.NewTextHandler(stderr, nil))
	err := session.DryRun(q.Ranks, options, func(s *session.Session) error {
		for _, d := range options.Descriptors() {
			if d.Explain == nil {
				continue
			}
			choice, err := d.Explain(s, q.Bytes)
			if err != nil {
				return err
			}
			if s.Job.Rank == 0 {
				e.add(d.Descriptor, choice)
			}
		}
		return nil
	})
	if err != nil {
		return e, fmt.Errorf("a job of %d would not start: %w", q.Ranks, err)
	}
	return e, nil
}

func (e *explanation) add(d mca.Descriptor, choice mca.Explanation) {
	if choice.Route != "" {
		e.transportFramework, e.Transport = d.Name, choice.Route
	}
	switch {
	case choice.Verdicts == nil && choice.Slots == nil:
	case choice.Slots != nil && e.Slots == nil:
		e.selection = newSelection(d, choice)
	default:
		e.Others = append(e.Others, namedSelection{d.Name, d.ChosenFor, newSelection(d, choice)})
	}
}

func newSelection(d mca.Descriptor, choice mca.Explanation) selection {
	s := selection{[]offer{}, []decline{}, []slot{}, nil}
	for _, v := range slices.Backward(choice.Verdicts) {
		switch {
		case v.Declined != "":
			s.Declined = append(s.Declined, decline{v.Name, v.Declined})
		case d.Layered || len(s.Enabled) == 0:
			s.Enabled = append(s.Enabled, offer{v.Name, v.Priority})
		default:
			s.Declined = append(s.Declined, decline{v.Name, fmt.Sprintf("%s outranks its priority of %d", s.Enabled[0].Component, v.Priority)})
		}
	}
	for _, chosen := range choice.Slots {
		row := slot{chosen.Name, chosen.Component, chosen.Algorithm, []string{}, []string{}}
		outranks := true
		for _, o := range s.Enabled {
			switch {
			case o.Component == chosen.Component:
				outranks = false
			case outranks:
				row.LeftBy = append(row.LeftBy, o.Component)
			case slices.Contains(chosen.FilledBy, o.Component):
				row.Beats = append(row.Beats, o.Component)
			}
		}
		s.Slots = append(s.Slots, row)
	}
	for _, l := range choice.Levels {
		s.Levels = append(s.Levels, level{l.Component, l.Name, l.Ranks, l.Route, newSelection(d, l.Explanation)})
	}
	return s
}
