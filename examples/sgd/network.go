package main

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
)

// network is a multilayer perceptron. Nothing in it knows of MPI.
type network []*layer

// layer is fully connected. Each output has a row of weights, its bias last.
type layer struct {
	in, out                     int
	rectified                   bool
	weights, gradient, velocity []float32
	inputs, outputs             [][]float32 // of the last forward pass, by sample
}

// newNetwork draws the same weights on every rank.
func newNetwork(widths ...int) network {
	random := rand.New(rand.NewPCG(1, 1))
	var net network
	for i, out := range widths[1:] {
		l := &layer{in: widths[i], out: out, rectified: i < len(widths)-2}
		n := out * (l.in + 1)
		l.weights, l.gradient, l.velocity = make([]float32, n), make([]float32, n), make([]float32, n)
		for j := range l.weights {
			l.weights[j] = float32(random.NormFloat64() / math.Sqrt(float64(l.in)))
		}
		net = append(net, l)
	}
	return net
}

func (l *layer) row(matrix []float32, output int) []float32 {
	return matrix[output*(l.in+1):][:l.in+1]
}

func (l *layer) forward(inputs [][]float32) [][]float32 {
	l.inputs, l.outputs = inputs, make([][]float32, len(inputs))
	for s, input := range inputs {
		l.outputs[s] = make([]float32, l.out)
		for o := range l.out {
			weights := l.row(l.weights, o)
			sum := weights[l.in]
			for i, x := range input {
				sum += weights[i] * x
			}
			if sum > 0 || !l.rectified {
				l.outputs[s][o] = sum
			}
		}
	}
	return l.outputs
}

// backward takes the slopes of the loss with respect to the layer's outputs, sets
// its gradient, and returns the slopes with respect to its inputs.
func (l *layer) backward(slopes [][]float32) [][]float32 {
	clear(l.gradient)
	earlier := make([][]float32, len(slopes))
	for s, input := range l.inputs {
		passed := make([]float32, len(input))
		for o, slope := range slopes[s] {
			if l.rectified && l.outputs[s][o] == 0 {
				continue
			}
			weights, gradient := l.row(l.weights, o), l.row(l.gradient, o)
			gradient[l.in] += slope
			for i, x := range input {
				gradient[i] += slope * x
				passed[i] += slope * weights[i]
			}
		}
		earlier[s] = passed
	}
	return earlier
}

func (n network) digest() string {
	hash := sha256.New()
	for _, l := range n {
		fmt.Fprintf(hash, "%x", l.weights) // hexadecimal floats keep every bit
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
