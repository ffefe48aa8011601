package btl

import (
	"math"

	"github.com/mica-mpi/mica/params"
)

// Limits is the two parameters that every btl has.
type Limits struct {
	// Exclusivity and EagerLimit are for the Module fields of those names.
	Exclusivity, EagerLimit *params.Param[int]
}

// RegisterLimits declares btl_<name>_exclusivity and btl_<name>_eager_limit with
// the given defaults. Call it from RegisterParams. The eager limit may be set as
// high as 16 MiB.
func RegisterLimits(r *params.Registrar, exclusivity, eagerLimit int) Limits {
	return Limits{
		Exclusivity: r.Int(params.Spec{
			Name: "exclusivity", Level: 7,
			Help: "Of the transports that reach a peer, the one with the highest exclusivity is used.",
		}, exclusivity, 0, math.MaxInt32),
		EagerLimit: r.Size(params.Spec{
			Name: "eager_limit", Level: 4,
			Help: "The largest message that is sent without waiting for its receive. It must also fit in one of the transport's frames.",
		}, eagerLimit, 0, 16<<20),
	}
}
