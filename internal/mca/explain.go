package mca

// Explanation is what a framework would choose for the world communicator, as
// ompi_info --explain shows it. Any field may be empty.
type Explanation struct {
	// Route is the component that carries messages from the first rank to the last or,
	// if there are several nodes, to the last on another.
	Route string
	// Verdicts are a selection's, in its order.
	Verdicts []Verdict[struct{}]
	// Slots are the parts for which a Layered framework chooses separately.
	Slots []Slot
	// Levels are the choices on the smaller groups that the chosen components use.
	Levels []Level
}

// Level is the choice among some of the ranks, for a component that divides its work.
type Level struct {
	Component, Name string
	Ranks           int
	Explanation
}

// Slot is one part of a Layered framework's choice.
type Slot struct {
	Name string
	// Component and Algorithm are empty if nothing fills the slot.
	Component, Algorithm string
	// FilledBy are all the components that offered to.
	FilledBy []string
}

// Explain returns the explanation of a selection's verdicts.
func Explain[M any](verdicts []Verdict[M]) (e Explanation) {
	for _, v := range verdicts {
		e.Verdicts = append(e.Verdicts, Verdict[struct{}]{v.Name, Offer[struct{}]{Declined: v.Declined, Priority: v.Priority}})
	}
	return e
}
