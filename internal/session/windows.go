package session

import (
	"github.com/mica-mpi/mica/internal/mca"
	"github.com/mica-mpi/mica/internal/window"
	"github.com/mica-mpi/mica/params"
)

// WindowParams returns the parameters of a window created now with info.
func (s *Session) WindowParams(info map[string]string) (*params.Values, error) {
	return s.Framework(oscFramework).ParamsWith(info)
}

// NewWindow creates a window, collectively over its members.
func (s *Session) NewWindow(layout window.Layout) (*window.Window, error) {
	s.services.Assembling.Add(1)
	defer s.services.Assembling.Add(-1)
	return window.New(s.windowServices(layout.Params), layout)
}

func (s *Session) windowServices(values *params.Values) window.Services {
	f := s.Framework(oscFramework)
	return window.Services{
		Framework: f, Job: s.Job, Peers: s.Peers, Logger: s.selectionLogger(f, values), Set: &s.windows, Metrics: s.meters.windows,
	}
}

func explainWindows(s *Session, _ int) (mca.Explanation, error) {
	return window.Explain(s.windowServices(s.World.Comm.Params), s.World.Comm)
}
