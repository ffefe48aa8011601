// Package envvar names the environment variables that both a launcher and its ranks use.
package envvar

import "strings"

const (
	// ParameterPrefix and a parameter's name set that parameter.
	ParameterPrefix = "OMPI_MCA_"
	// JobSecret holds a secret that does not pass through the launcher's store.
	JobSecret = "MICA_JOB_SECRET"
	// LauncherPrefix is where mpirun is installed, so that a rank reads the same site files.
	LauncherPrefix = "MICA_LAUNCHER_PREFIX"
	// Exported is how mpirun tells a rank what not to set again, since that would undo -x or
	// a wrapper's work. Each line is VAR, or VAR=value for that value alone.
	Exported = "MICA_EXPORTED"
)

// Get returns the last value that environ gives a variable, or "".
func Get(environ []string, name string) (value string) {
	for _, variable := range environ {
		if key, text, _ := strings.Cut(variable, "="); key == name {
			value = text
		}
	}
	return value
}
