//go:build !linux

package host

func allowedCores() coreSet { return allCores() }
