// Package manual tests the links, code and commands in README.md,
// CONTRIBUTING.md and docs/. CONTRIBUTING.md states the rules.
package manual
