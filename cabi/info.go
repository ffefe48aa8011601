//go:build linux && cgo

package cabi

// #include "objects.h"
// static int set_go_hint(struct info *info, _GoString_ key, _GoString_ value) { return info_set(info, _GoStringPtr(key), _GoStringPtr(value)); }
import "C"

import (
	"maps"
	"strings"
	"sync"

	"github.com/mica-mpi/mica/mpi"
)

type infoRecord = C.struct_info

func text(a address) string { return C.GoString(at[C.char](a)) }

// hints returns the pairs of an info, which may be nil.
func hints(info *infoRecord) map[string]string {
	if info == nil {
		return nil
	}
	copied := C.new_info(info) // which no other thread changes
	defer C.release(&copied.object)
	all := map[string]string{}
	for _, pair := range items(copied.pairs, int(copied.length)) {
		all[C.GoString(pair.key)] = C.GoString(pair.value)
	}
	return all
}

// showHints adds pairs to what an object reports as its info.
func showHints(o *C.struct_object, pairs map[string]string) {
	if o.hints == nil {
		o.hints = C.new_info(nil)
	}
	for key, value := range pairs {
		C.set_go_hint(o.hints, key+"\x00", value+"\x00")
	}
}

var parameterNames = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for _, p := range session.Params() {
		names[p.Name] = true
	}
	return names
})

// parameters returns the hints that are parameters of a framework. C ignores the others, where Go refuses them.
func parameters(info *infoRecord, framework string) mpi.Info {
	all := hints(info)
	maps.DeleteFunc(all, func(key, _ string) bool { return !strings.HasPrefix(key, framework) || !parameterNames()[key] })
	return all
}
