//go:build linux && cgo

package cabi

type file struct{}

var files table[file]
