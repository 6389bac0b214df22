package shape

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// The limits on a shape. MaxElements leaves room to count any tensor's bytes in an int.
const (
	MaxRank     = 32
	MaxElements = math.MaxInt / 16
)

// A Shape lists a tensor's sizes, outermost first.
type Shape []Dim

// Of returns a constant shape.
func Of(sizes ...int) Shape {
	s := make(Shape, len(sizes))
	for i, n := range sizes {
		s[i] = Const(n)
	}
	return s
}

// Size returns the number of elements.
func (s Shape) Size() Dim {
	size := Const(1)
	for _, d := range s {
		size = size.Mul(d)
	}
	return size
}

// Ints returns the sizes if all are constant.
func (s Shape) Ints() ([]int, bool) {
	sizes := make([]int, len(s))
	for i, d := range s {
		var ok bool
		if sizes[i], ok = d.Int(); !ok {
			return nil, false
		}
	}
	return sizes, true
}

// With returns a copy of s in which one axis has another size.
func (s Shape) With(axis int, size Dim) Shape {
	s = slices.Clone(s)
	s[axis] = size
	return s
}

// Axis checks an axis, and counts a negative one from the end.
func (s Shape) Axis(axis int) (int, error) {
	if axis < -len(s) || axis >= len(s) {
		return 0, fmt.Errorf("axis %d is out of range for shape %v", axis, s)
	}
	return (axis + len(s)) % len(s), nil
}

// Check reports a negative size, and a shape past MaxRank or MaxElements.
func (s Shape) Check() error {
	if len(s) > MaxRank {
		return fmt.Errorf("rank %d is over the limit of %d", len(s), MaxRank)
	}
	elements := 1
	for _, d := range s {
		low, high := d.Range()
		if high < 0 {
			return fmt.Errorf("shape %v has a negative size", s)
		}
		elements = mulInts(elements, max(low, 1)) // an empty tensor's strides must fit too
	}
	if elements > MaxElements {
		return fmt.Errorf("shape %v has more than %d elements", s, MaxElements)
	}
	return nil
}

// String prints s as [2,n,4].
func (s Shape) String() string {
	sizes := make([]string, len(s))
	for i, d := range s {
		sizes[i] = d.String()
	}
	return "[" + strings.Join(sizes, ",") + "]"
}
