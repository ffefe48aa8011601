// Package version holds the release number that every command reports.
package version

// Version is the release of Mica, without a leading "v".
const Version = "1.0.0"
