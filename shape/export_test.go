package shape

// The property tests reach these two directly.
var (
	Recombine = Dim.recombine
	Extremum  = Dim.extremum
)
