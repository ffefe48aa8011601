// Command ompi_info lists Mica's components and parameters, and explains which
// would serve a job. Run it with --help for its flags.
package main

import (
	"github.com/mica-mpi/mica/framework/ompiinfo"
	_ "github.com/mica-mpi/mica/mpi" // the built-in components
)

func main() { ompiinfo.Main() }
