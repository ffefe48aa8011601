package kernel

import "golang.org/x/sys/cpu"

// available lists the instruction sets of this CPU, widest first.
func available() []instructionSet {
	if !cpu.X86.HasF16C { // which is older than AVX2
		return nil
	}
	var sets []instructionSet
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512DQ {
		sets = append(sets, instructionSet{"AVX-512", 64, &avx512Loops})
	}
	if cpu.X86.HasAVX2 {
		sets = append(sets, instructionSet{"AVX2", 32, &avx2Loops})
	}
	return sets
}
