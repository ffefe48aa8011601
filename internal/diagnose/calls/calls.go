// Package calls names the MPI functions, for errors, reports and counters.
package calls

import (
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"github.com/mica-mpi/mica/framework/coll"
)

// ID is one MPI function.
type ID uint8

// The functions other than collectives.
const (
	Send ID = iota
	Ssend
	Rsend
	Bsend
	Isend
	Issend
	Irsend
	Ibsend
	SendInit
	SsendInit
	RsendInit
	BsendInit
	Recv
	Irecv
	RecvInit
	Sendrecv
	SendrecvReplace
	Isendrecv
	IsendrecvReplace
	PsendInit
	PrecvInit
	Pready
	Parrived
	Probe
	Iprobe
	Mprobe
	Improbe
	Mrecv
	Imrecv
	Wait
	WaitAll
	WaitAny
	WaitSome
	Test
	TestAll
	TestAny
	TestSome
	Start
	StartAll
	Cancel
	RequestFree
	Dup
	Idup
	Split
	SplitShared
	Create
	CreateGroup
	IntercommCreate
	Merge
	CartCreate
	CartSub
	GraphCreate
	DistGraphCreate
	DistGraphCreateWeighted
	DistGraphCreateAdjacentWeighted
	DistGraphCreateAdjacent
	NewWindow
	AllocWindow
	WindowFree
	Put
	Get
	Accumulate
	GetAccumulate
	FetchAndOp
	CompareAndSwap
	Rput
	Rget
	Raccumulate
	RgetAccumulate
	Flush
	FlushAll
	Fence
	Lock
	Unlock
	Post
	Complete
	RLock
	RUnlock
	WindowSync
	WindowStart
	WindowWait
	Free
	Abort
	Finalize
	Revoke
	Agree
	Iagree
	Shrink
	Ishrink
	firstFile
)

// The functions that have no counter. Those that communicate count as the calls they make.
const (
	SendObject ID = firstUncounted + iota
	RecvObject
	IsendObject
	IrecvObject
	RecvSlice
	AllreduceValue
	AllreduceExact
	ExscanValue
	BcastSlice
	AllgatherSlices
	GatherSlices
	ScatterSlices
	AlltoallSlices
	AlltoallPacked
	Exchange
	BcastObject
	AllgatherObjects
	GatherObjects
	ScatterObjects
	WaitContext
	Coords
	RankAt
	Shift
	Neighbors
	NeighborWeights
	Survive
	GrequestStart
	BufferIflush
)

const (
	firstCollective = firstFile + ID(len(fileNames))
	forms           = 3
	firstUncounted  = 208
)

// names has each counted function's name in the standard, spelled as in Go and indexed by ID.
var names = func() []string {
	names := []string{
		Send: "Send", Ssend: "Ssend", Rsend: "Rsend", Bsend: "Bsend", Isend: "Isend", Issend: "Issend",
		Irsend: "Irsend", Ibsend: "Ibsend", SendInit: "SendInit", SsendInit: "SsendInit", RsendInit: "RsendInit",
		BsendInit: "BsendInit", Recv: "Recv", Irecv: "Irecv", RecvInit: "RecvInit", Sendrecv: "Sendrecv",
		SendrecvReplace: "SendrecvReplace", Probe: "Probe", Iprobe: "Iprobe", Mprobe: "Mprobe",
		Improbe: "Improbe", Mrecv: "Mrecv", Imrecv: "Imrecv", Wait: "Wait", WaitAll: "WaitAll",
		WaitAny: "WaitAny", WaitSome: "WaitSome", Test: "Test", TestAll: "TestAll", TestAny: "TestAny",
		TestSome: "TestSome", Start: "Start", StartAll: "StartAll", Cancel: "Cancel", RequestFree: "RequestFree",
		Dup: "Dup", Split: "Split", SplitShared: "SplitShared", Create: "Create",
		NewWindow: "WinCreate", AllocWindow: "WinAllocate", WindowFree: "WinFree", Put: "Put", Get: "Get",
		Accumulate: "Accumulate", GetAccumulate: "GetAccumulate", FetchAndOp: "FetchAndOp",
		CompareAndSwap: "CompareAndSwap", Rput: "Rput", Rget: "Rget", Raccumulate: "Raccumulate",
		RgetAccumulate: "RgetAccumulate", Flush: "WinFlush", FlushAll: "WinFlushAll", Fence: "WinFence",
		Lock: "WinLock", Unlock: "WinUnlock", Post: "WinPost", Complete: "WinComplete", RLock: "WinLockShared",
		RUnlock: "WinUnlockShared", WindowSync: "WinSync", WindowStart: "WinStart", WindowWait: "WinWait",
		IntercommCreate: "IntercommCreate", Merge: "Merge", CartCreate: "CartCreate", CartSub: "CartSub",
		GraphCreate: "GraphCreate", DistGraphCreate: "DistGraphCreate",
		DistGraphCreateAdjacent: "DistGraphCreateAdjacent", Free: "Free", Abort: "Abort", Finalize: "Finalize",
		Isendrecv: "Isendrecv", IsendrecvReplace: "IsendrecvReplace", PsendInit: "PsendInit", PrecvInit: "PrecvInit",
		Pready: "Pready", Parrived: "Parrived", Idup: "Idup", CreateGroup: "CreateGroup",
		DistGraphCreateWeighted: "DistGraphCreateWeighted", DistGraphCreateAdjacentWeighted: "DistGraphCreateAdjacentWeighted",
		Revoke: "Revoke", Agree: "Agree", Iagree: "Iagree", Shrink: "Shrink", Ishrink: "Ishrink",
	}
	names = append(names, fileNames[:]...)
	for op := range coll.Operations() {
		for form := range coll.Form(forms) {
			var name string
			for word := range strings.SplitSeq(op.Slot(form), "_") {
				name += strings.ToUpper(word[:1]) + word[1:]
			}
			names = append(names, name)
		}
	}
	return names
}()

// goNames has the functions that names lacks, and those that Go knows by another name.
var goNames = map[ID]string{
	FileOpen: "OpenFile", FileGetSize: "File.Size", FileSetSize: "File.Truncate",
	Mrecv: "Message.Recv", Imrecv: "Message.Irecv", RequestFree: "Request.Free", CartSub: "Cart.Sub",
	NewWindow: "NewWindow", AllocWindow: "AllocWindow", WindowFree: "Window.Free", Put: "Window.Put",
	Get: "Window.Get", Accumulate: "Window.Accumulate", GetAccumulate: "Window.GetAccumulate",
	FetchAndOp: "Window.FetchAndOp", CompareAndSwap: "Window.CompareAndSwap", Rput: "Window.Rput",
	Rget: "Window.Rget", Raccumulate: "Window.Raccumulate", RgetAccumulate: "Window.RgetAccumulate",
	Flush: "Window.Flush", FlushAll: "Window.FlushAll", Fence: "Window.Fence", Lock: "Window.Lock",
	Unlock: "Window.Unlock", Post: "Window.Post", Complete: "Window.Complete", RLock: "Window.RLock",
	RUnlock: "Window.RUnlock", WindowSync: "Window.Sync", WindowStart: "Window.Start", WindowWait: "Window.Wait",
	GrequestStart: "MPI_Grequest_start", BufferIflush: "MPI_Buffer_iflush",
	SendObject: "SendObject", RecvObject: "RecvObject", RecvSlice: "RecvSlice", AllreduceValue: "AllreduceValue",
	AllreduceExact: "AllreduceExact", IsendObject: "IsendObject", IrecvObject: "IrecvObject",
	AlltoallPacked: "AlltoallPacked", Exchange: "Exchange", NeighborWeights: "NeighborWeights",
	ExscanValue: "ExscanValue", BcastSlice: "BcastSlice", AllgatherSlices: "AllgatherSlices",
	GatherSlices: "GatherSlices", ScatterSlices: "ScatterSlices", AlltoallSlices: "AlltoallSlices",
	BcastObject: "BcastObject", AllgatherObjects: "AllgatherObjects", GatherObjects: "GatherObjects",
	ScatterObjects: "ScatterObjects", WaitContext: "WaitContext", Coords: "Coords", RankAt: "RankAt",
	Shift: "Shift", Neighbors: "Neighbors", Survive: "Survive",
}

// Collective returns the function of an operation in a form.
func Collective(op coll.Operation, form coll.Form) ID {
	return firstCollective + ID(op)*forms + ID(form)
}

// Count returns the number of counted functions. Their IDs run from 0.
func Count() int { return len(names) }

// IsCounted reports whether id has a counter and a label.
func (id ID) IsCounted() bool { return id < firstUncounted }

// IsAsynchronous reports whether the send or receive that id starts may go on after it returns.
func (id ID) IsAsynchronous() bool {
	return id >= Bsend && id <= BsendInit || id == Irecv || id == RecvInit || id == Imrecv ||
		id == Isendrecv || id == IsendrecvReplace || id == IsendObject || id == IrecvObject
}

// String returns the name that a program calls, such as "IreduceScatterBlock".
func (id ID) String() string {
	if name, ok := goNames[id]; ok {
		return name
	}
	if method, ok := strings.CutPrefix(names[id], "File"); ok {
		return "File." + method
	}
	return names[id]
}

// Label returns the name as the standard spells it, in lower case and without
// its prefix: "ireduce_scatter_block", "waitall".
func (id ID) Label() string { return labels()[id] }

var labels = sync.OnceValue(func() []string {
	all := make([]string, len(names))
	for id, name := range names {
		all[id] = labelOf(ID(id), name)
	}
	return all
})

func labelOf(id ID, name string) string {
	if id >= Wait && id <= StartAll {
		return strings.ToLower(name)
	}
	var label strings.Builder
	for i, r := range name {
		if i > 0 && unicode.IsUpper(r) {
			label.WriteByte('_')
		}
		label.WriteRune(unicode.ToLower(r))
	}
	return label.String()
}

// Counts has a counter for each function, of which only the counted are read. A nil Counts counts nothing.
type Counts [256]atomic.Uint64

// Add counts one call.
func (c *Counts) Add(id ID) {
	if c != nil {
		c[id].Add(1)
	}
}
