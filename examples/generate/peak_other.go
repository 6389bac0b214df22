//go:build !unix

package main

import "math"

// peakBytes is known only on Unix.
func peakBytes() float64 { return math.NaN() }
