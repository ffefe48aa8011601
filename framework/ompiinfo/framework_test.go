package ompiinfo_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/ompiinfo"
	"github.com/mica-mpi/mica/internal/mca"
	"github.com/mica-mpi/mica/internal/session"
	"github.com/mica-mpi/mica/params"
)

// The framework "toy" shows that a new one needs its contract, its descriptor and its
// call of mca.Selection, and no change to shared code. It is chosen for each "widget".

type toyComponent interface {
	offer(*params.Values) mca.Offer[string]
}

func toyFramework() session.Descriptor {
	return session.Descriptor{
		Descriptor: mca.Descriptor{Name: "toy", Noun: "toy", ChosenFor: "widget", APIVersion: "7.0.0", TakesInfo: true, Agreed: true},
		Explain: func(s *session.Session, _ int) (mca.Explanation, error) {
			verdicts, err := chooseToy(s, nil)
			return mca.Explain(verdicts), err
		},
	}
}

func chooseToy(s *session.Session, info map[string]string) ([]mca.Verdict[string], error) {
	f := s.Framework("toy")
	values, err := f.ParamsWith(info)
	if err != nil {
		return nil, err
	}
	selection := mca.Selection[toyComponent, string]{
		Framework: f, Params: values, Logger: s.Logger,
		Group: mca.Group{Rank: s.Job.Rank, WorldRank: s.Job.Rank, Combine: s.World.Comm.Combine},
		Query: func(_ string, c toyComponent) (mca.Offer[string], error) { return c.offer(values), nil },
	}
	return selection.Run()
}

// toy is a component whose module is its color.
type toy struct {
	initialPriority int
	priority        *params.Param[int]
	color           *params.Param[string]
	declinesOn      *params.Param[int]
	env             *framework.Env
}

func init() {
	for name, priority := range map[string]int{"ball": 20, "kite": 10} {
		mca.Register(mca.Entry{Framework: "toy", Name: name, New: func() mca.Instance { return &toy{initialPriority: priority} }})
	}
}

func (c *toy) RegisterParams(r *params.Registrar) {
	c.priority = r.Int(params.Spec{Name: "priority"}, c.initialPriority, -1, 100)
	c.color = r.String(params.Spec{Name: "color", Level: 1}, "red")
	c.declinesOn = r.Int(params.Spec{Name: "declines_on"}, -1, -1, 100)
}

func (c *toy) Open(env *framework.Env) error {
	c.env = env
	return nil
}

func (c *toy) offer(values *params.Values) mca.Offer[string] {
	if c.env.Rank() == c.declinesOn.In(values) {
		return mca.Offer[string]{Declined: "it is asked to"}
	}
	return mca.Offer[string]{Priority: c.priority.In(values), Module: c.color.In(values)}
}

func TestANewFrameworkIsChosenByListsPrioritiesInfoAndAgreement(t *testing.T) {
	type info = map[string]string
	for name, tc := range map[string]struct {
		setting    string
		info, odd  info // odd replaces info on rank 2
		want, fail string
	}{
		"by priority":           {want: "red ball"},
		"by the list":           {setting: "--mca toy ^ball", want: "red kite"},
		"by a changed priority": {setting: "--mca toy_kite_priority 21", want: "red kite"},
		"by Info":               {info: info{"toy": "kite", "toy_kite_color": "blue"}, want: "blue kite"},
		"by one rank's decline": {info: info{"toy_ball_declines_on": "1"}, want: "red kite"},
		"a differing value":     {odd: info{"toy_kite_color": "blue"}, fail: `toy_kite_color is "red" on world rank 0 but "blue" on world rank 2`},
		"a differing list":      {odd: info{"toy": "kite"}, fail: "what toy admits"},
		"an unknown component":  {setting: "--mca toy drum", fail: "it has ball, kite"},
		"a closed component":    {setting: "--mca toy ball", info: info{"toy": "kite"}, fail: "asks for kite, which is not open"},
		"another's parameter":   {info: info{"coll": "libnbc"}, fail: "takes only toy parameters"},
		"a misspelt parameter":  {info: info{"toy_kite_colour": "blue"}, fail: "did you mean toy_kite_color?"},
		"an ordinary word":      {info: info{"root": "0"}, want: "red ball"},
	} {
		options := session.Options{
			Sources:    params.Sources{Args: strings.Fields(tc.setting), Environ: []string{"OMPI_MCA_mca_base_param_files=none"}},
			Frameworks: []session.Descriptor{toyFramework()},
		}
		err := session.RunGoroutines(3, options, func(s *session.Session) error {
			mine := tc.info
			if s.Job.Rank == 2 && tc.odd != nil {
				mine = tc.odd
			}
			verdicts, err := chooseToy(s, mine)
			if best := mca.Best(verdicts); err == nil && best.Module+" "+best.Name != tc.want {
				return fmt.Errorf("got %+v", best)
			}
			return err
		})
		if (err != nil) != (tc.fail != "") || !strings.Contains(fmt.Sprint(err), tc.fail) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestANewFrameworkIsListedAndExplained(t *testing.T) {
	for args, wanted := range map[string][]string{
		"":                     {"MCA toy: ball (MCA v2.1.0, API v7.0.0,"},
		"--param toy all -l 9": {`"toy_kite_color"`, `"toy_base_verbose"`, "Which toys may be used"},
		"--explain": {
			"allreduce", "Framework toy, chosen for each widget:",
			"ball       enabled with priority 20\nkite       declined: ball outranks its priority of 10\n",
		},
		"--explain --parsable --mca toy_ball_declines_on 1": {
			"explain:toy:component:kite:priority:10\n", "explain:toy:component:ball:declined:on world rank 1: it is asked to\n",
		},
		"--explain --json": {`"framework": "toy"`},
	} {
		var out strings.Builder
		status := ompiinfo.Run([]session.Descriptor{toyFramework()}, strings.Fields(args), []string{"OMPI_MCA_mca_base_param_files=none"}, &out, &out)
		for _, want := range wanted {
			if status != 0 || !strings.Contains(out.String(), want) {
				t.Errorf("ompi_info %s lacks %q:\n%s", args, want, &out)
			}
		}
	}
}
