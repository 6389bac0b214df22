package shape

import "slices"

// Measured returns a symbol whose value, at most limit, a run computes from its data.
// Only a graph makes one: see ops.Tensor.AsSize.
func Measured(name string, limit int) Dim {
	return Atom{Kind: Symbol, Name: name, ID: measured, A: Const(limit)}.Dim()
}

// measured is the ID of every such symbol.
const measured = -1

// IsMeasured reports whether a is a symbol whose value a run computes.
func (a Atom) IsMeasured() bool { return a.Kind == Symbol && a.ID == measured }

// MeasuredIn returns the names of the symbols in dims whose values a run computes, each once.
func MeasuredIn(dims ...Dim) (names []string) {
	for _, d := range dims {
		for a := range d.Atoms() {
			if a.IsMeasured() && !slices.Contains(names, a.Name) {
				names = append(names, a.Name)
			}
		}
	}
	return names
}
