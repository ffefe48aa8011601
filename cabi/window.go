//go:build linux && cgo

package cabi

type window struct{}

var windows table[window]
