package params_test

import (
	"fmt"
	"log"

	"github.com/mica-mpi/mica/params"
)

func Example() {
	set, err := params.Load(params.Sources{Args: []string{"--mca", "coll_mine_segment_size", "64k", "--mca", "coll_mine_mdoe", "fast"}})
	if err != nil {
		log.Fatal(err)
	}
	mine := set.For("coll", "mine")
	segmentBytes := mine.Size(params.Spec{Name: "segment_size", Help: "Bytes in a segment."}, 8192, 1, 1<<30)
	mine.Enum(params.Spec{Name: "mode", Help: "How to run."}, 0, "slow", "fast")

	warnings, err := set.Check()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(segmentBytes.Get(), "from the", segmentBytes.Source(nil))
	fmt.Println(warnings[0])
	// Output:
	// 65536 from the command line
	// ignoring unknown parameter "coll_mine_mdoe" (from command line); did you mean coll_mine_mode?
}
