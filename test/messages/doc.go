// Package messages tests matching and the peer layer from outside, under load and
// beside ranks that fail or finish early.
package messages
