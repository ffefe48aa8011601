//go:build !linux

package job

func allowedCores() coreSet { return allCores() }
