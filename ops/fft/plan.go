package fft

import (
	"math"
	"math/bits"
)

const (
	largestRadix = 25 // a composite butterfly with more values would not stay in registers
	largestPrime = 47 // a length with a larger prime factor becomes a convolution
	vectorBytes  = 64 // the radices are chosen for the widest target

	// Costs, in instructions for each complex number.
	passWork      = 8.0  // a trip through memory, with its twiddles
	transposeWork = 10.0 // a change of lanes
	spillWork     = 0.3  // spills, for each number that a butterfly has beyond a dozen
	acrossWork    = 24.0 // the transposes before and after, if vectors run across signals

	longestTable  = 1 << 17 // a longer table of twiddles is split into coarse steps and corrections
	finestSteps   = 256     // the least number of corrections to each coarse step
	longestAcross = 512     // vectors run across signals only up to this length, so that they stay in the nearest caches
)

// A plan lists the radices of the passes that transform one length.
type plan struct {
	radices []int
	work    float64 // for each number; infinite if the length has a large prime factor
}

// planFor finds the cheapest passes. With several lanes, they are for vectors that run along the transformed axis, and are seldom all full.
func planFor(n, lanes int) plan {
	known := map[int]plan{n: {}}
	var from func(done int) plan
	from = func(done int) plan {
		best, ok := known[done]
		if ok {
			return best
		}
		best.work = math.Inf(1)
		for r := largestPrime; r > 1; r-- {
			if n/done%r != 0 || r > largestRadix && leastFactor(r) < r {
				continue
			}
			work := (butterflyWork(r) + passWork) * waste(done, lanes)
			if done == 1 && lanes > 1 {
				work = (butterflyWork(r) + passWork + transposeWork*waste(2*r, lanes)) * waste(n/r, lanes)
			}
			if rest := from(done * r); work+rest.work < best.work {
				best = plan{append([]int{r}, rest.radices...), work + rest.work}
			}
		}
		known[done] = best
		return best
	}
	return from(1)
}

func butterflyWork(r int) float64 {
	work := spillWork * float64(max(r-12, 0))
	for r > 1 {
		p := leastFactor(r)
		work, r = work+float64(p), r/p
	}
	return work
}

// waste returns the lanes that a loop of some length takes up, for each that it uses.
func waste(length, lanes int) float64 { return float64((length+lanes-1)/lanes*lanes) / float64(length) }

// convolutionLength returns a length of at least n that is quick to transform.
func convolutionLength(n int) int {
	unit := 1 << max(bits.Len(uint(n-1))-3, 0)
	return (n + unit - 1) / unit * unit
}
