package nn

import "math/rand/v2"

// An Init draws one element of a new parameter.
type Init func(*rand.Rand) float64

// Fill sets every element to value.
func Fill(value float64) Init { return func(*rand.Rand) float64 { return value } }

// Uniform draws evenly between -bound and bound.
func Uniform(bound float64) Init {
	return func(r *rand.Rand) float64 { return (2*r.Float64() - 1) * bound }
}

// Normal draws with a mean of 0 and the given standard deviation.
func Normal(deviation float64) Init {
	return func(r *rand.Rand) float64 { return r.NormFloat64() * deviation }
}
