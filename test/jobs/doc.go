// Package jobs tests whole jobs of real processes on one Linux machine: how they
// fail, what they cost, and how they cope with a restricted kernel.
package jobs
