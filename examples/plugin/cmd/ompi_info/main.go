// Ompi_info is Mica's ompi_info with the plugin's components linked in.
package main

import (
	"github.com/mica-mpi/mica/framework/ompiinfo"
	_ "github.com/mica-mpi/mica/mpi"

	_ "example.com/plugin"
)

func main() { ompiinfo.Main() }
