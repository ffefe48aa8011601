// Package guard turns a panic in an application's or a component's code into an error.
package guard

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// Call returns f's error, or its panic as an error with the stack.
func Call(f func() error) (err error) {
	err = errors.New("panic(nil)") // which recover hides under GODEBUG=panicnil=1
	defer func() {
		switch value := recover().(type) {
		case nil:
		case error:
			err = fmt.Errorf("panic: %w\n\n%s", value, debug.Stack())
		default:
			err = fmt.Errorf("panic: %v\n\n%s", value, debug.Stack())
		}
	}()
	return f()
}

// Run runs f, and calls failed if it returns an error, panics or exits its goroutine.
func Run(f func() error, failed func(error)) {
	err := errors.New("its goroutine exited, as after runtime.Goexit or testing.T.FailNow")
	defer func() {
		if err != nil {
			failed(err)
		}
	}()
	err = Call(f)
}
