package errs

import "errors"

// Code is a class of error as a number, which one rank of a job can send to another.
// The numbers may change between releases.
type Code uint8

// sentClasses lists the classes that reach other ranks, by Code, and when they do: as
// the reason that a rank refuses a call, or that a running call failed. An error
// takes the first that it matches.
var sentClasses = [...]struct {
	class            error
	refusal, failure bool
}{
	{ErrArg, true, false},
	{ErrComm, true, false},
	{ErrCount, true, false},
	{ErrRank, true, false},
	{ErrTag, true, false},
	{ErrTopology, true, false},
	{ErrType, true, false},
	{ErrMismatch, true, true},
	{ErrProcFailed, true, true},
	{ErrFinalized, true, false},
	{ErrIO, true, true},
	{ErrOp, false, true},
	{ErrRevoked, true, true},
}

// FailureCode returns the class that the other ranks of a running call report when it
// fails here with err. That is ErrMismatch unless err's class holds for them too.
func FailureCode(err error) Code { return codeOf(err, true, ErrMismatch) }

// RefusalCode returns the class that the other ranks report when this one cannot take
// part in a call because of err. That is ErrArg unless err's class holds for them too.
func RefusalCode(err error) Code { return codeOf(err, false, ErrArg) }

func codeOf(err error, running bool, otherwise error) Code {
	for code, row := range sentClasses {
		if (running && row.failure || !running && row.refusal) && errors.Is(err, row.class) {
			return Code(code)
		}
	}
	return codeOf(otherwise, running, nil)
}

// Class returns the class that c stands for, or nil if there is none.
func (c Code) Class() error {
	if int(c) >= len(sentClasses) {
		return nil
	}
	return sentClasses[c].class
}
