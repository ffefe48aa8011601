package dispatch

import "github.com/mica-mpi/mica/framework/coll"

// Module is a component's module on one communicator.
type Module struct {
	offered *coll.Module
	view    *coll.Comm
	// slots is what its Enable filled, whether or not others then overwrote them.
	slots coll.Slots
	// below is the module that was enabled before it, if any.
	below *Verdict
}

// stackSlot lays the slots for op of top, and of the modules beneath it, over one
// another. visit, if not nil, sees what each module offers, from the lowest up.
func stackSlot(top *Verdict, op coll.Operation, visit func(*Verdict, coll.Slot)) coll.Slot {
	if top == nil {
		return coll.Slot{}
	}
	m := &top.Module
	slot, offered := stackSlot(m.below, op, visit), m.slots[op]
	if m.offered.Enable == nil {
		offered = m.offered.Fill(op, slot)
	}
	if visit != nil {
		visit(top, offered)
	}
	if offered.Blocking != nil {
		slot.Blocking, slot.Algorithm = offered.Blocking, offered.Algorithm
		slot.Forced = slot.Forced || offered.Forced
	}
	if offered.Nonblocking != nil {
		slot.Nonblocking = offered.Nonblocking
		slot.ForcedNonblocking = slot.ForcedNonblocking || offered.ForcedNonblocking
	}
	if offered.Persistent != nil {
		slot.Persistent = offered.Persistent
	}
	return slot
}

// stackTable is stackSlot for every operation.
func stackTable(top *Verdict) coll.Table {
	table := make(coll.Table, OperationCount)
	for op := range coll.Operations() {
		if slot := stackSlot(top, op, nil); slot.Blocking != nil || slot.Nonblocking != nil || slot.Persistent != nil {
			table[op] = slot
		}
	}
	return table
}

func fills(slot coll.Slot, form coll.Form) bool {
	return [...]bool{slot.Blocking != nil, slot.Nonblocking != nil, slot.Persistent != nil}[form]
}
