package sm

import "github.com/mica-mpi/mica/framework/coll"

// Every rank reads every other rank's input, a cache's worth at a time,
// and combines it into the output. Operands stay in rank order.
//
// Cost: two rounds of waiting, and (p-1)n copied and reduced.
var allreduceDirect = direct((*team).foldInputs, nil, reductionTree)

// foldPieceBytes lets a piece of the output and of an input stay in a core's cache.
const foldPieceBytes = 128 << 10

func (t *team) foldInputs(a *coll.Args) error {
	input, _ := a.Send.Contiguous()
	output, _ := a.Recv.Contiguous()
	piece := foldPieceBytes - foldPieceBytes%a.Kernel.ElementBytes()
	for offset := 0; offset < a.Bytes; offset += piece {
		result := output[offset:min(offset+piece, a.Bytes)]
		var sum []byte
		for rank := range t.size {
			operand := input[offset:][:len(result)]
			if rank != t.rank {
				// The output can take an operand until it holds a sum.
				if operand = result; rank > 1 || rank == 1 && t.rank != 0 {
					operand = t.staging(len(result))
				}
				if t.copyFrom(rank, operand, offset); t.refused {
					return nil
				}
			}
			if rank > 0 {
				if err := a.Kernel.Apply(result, sum, operand); err != nil {
					return err
				}
				operand = result
			}
			sum = operand
		}
	}
	return nil
}
