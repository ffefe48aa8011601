package session

import (
	"fmt"
	"go/token"
	"path"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/mica-mpi/mica/internal/progress"
)

const (
	apiPrefix      = "github.com/mica-mpi/mica/mpi."
	cLibraryPrefix = "github.com/mica-mpi/mica/cabi."
)

// maxStackDepth is enough to get from the engine, through nested components, to the application.
const maxStackDepth = 256

// callSite returns the application's call that this goroutine is in: the outermost of
// a run of frames in package mpi. It is empty on a goroutine of Mica's own, and has no
// position if Mica made the call, as Main does Finalize, or as the C library does.
func callSite() (site progress.Site) {
	var stack [maxStackDepth]uintptr
	frames := runtime.CallersFrames(stack[:runtime.Callers(2, stack[:])])
	exported := false // whether the last frame was
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		switch function, inAPI := strings.CutPrefix(frame.Function, apiPrefix); {
		case inAPI:
			var name string
			if name, exported = apiName(function); exported {
				site.Call = name
			}
		case site.Call == "", isFileLibrary(frame.File):
		case !exported, strings.HasPrefix(frame.Function, cLibraryPrefix):
			return site
		case frame.Function == "runtime.goexit":
			site.Position = goStatement()
			return site
		default:
			site.Position = fmt.Sprintf("%s:%d", frame.File, frame.Line)
			return site
		}
	}
	return site
}

// isFileLibrary reports whether a source file is package mpiio's, whose calls get the position of
// the application's call to it. A function's name would not tell: an inlined closure has its caller's.
func isFileLibrary(file string) bool {
	return strings.HasSuffix(path.Dir(file), "/mpi/mpiio") && !strings.HasSuffix(file, "_test.go")
}

// apiName turns the runtime's name of a function into the one that errors use:
// "(*Comm).Recv" into "Recv", "(*Cart).Sub" into "Cart.Sub", "RecvObject[...]" into
// "RecvObject". A closure is not exported.
func apiName(function string) (name string, exported bool) {
	receiver, name, isMethod := strings.Cut(strings.ReplaceAll(function, "[...]", ""), ").")
	if !isMethod {
		name = receiver
	}
	receiver = strings.TrimPrefix(receiver, "(*")
	if !token.IsIdentifier(name) || !token.IsExported(name) || !token.IsExported(receiver) {
		return "", false
	}
	if receiver == "Message" || receiver == "Cart" || receiver == "Window" {
		name = receiver + "." + name
	}
	return name, true
}

// goStatement returns the file and line that started this goroutine, which only the text
// of a traceback has.
func goStatement() string {
	_, creator, _ := strings.Cut(string(debug.Stack()), "\ncreated by ")
	_, position, _ := strings.Cut(creator, "\n\t")
	position, _, _ = strings.Cut(position, "\n")
	position, _, _ = strings.Cut(position, " +0x")
	return position
}
