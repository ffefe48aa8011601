//go:build !amd64

package kernel

func available() []instructionSet { return nil }
