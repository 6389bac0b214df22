package shape

import (
	"fmt"
	"slices"
)

// A Condition is a fact about sizes that only a run can check: that A equals B, or is at most B.
type Condition struct {
	A, B   Dim
	AtMost bool
}

// Holds checks c for the given values of its symbols.
func (c Condition) Holds(value func(Atom) int) bool {
	a, b := c.A.Eval(value), c.B.Eval(value)
	return a == b || c.AtMost && a < b
}

// String prints c as n == m or n <= m.
func (c Condition) String() string {
	if c.AtMost {
		return fmt.Sprintf("%v <= %v", c.A, c.B)
	}
	return fmt.Sprintf("%v == %v", c.A, c.B)
}

// Conditions collects what a shape rule must leave to the run.
type Conditions []Condition

// Equal reports whether a and b can be equal, and requires it if that is not certain.
func (cs *Conditions) Equal(a, b Dim) bool {
	if a == b {
		return true
	}
	low, high := a.Sub(b).Range()
	*cs = append(*cs, Condition{A: a, B: b})
	return low <= 0 && high >= 0
}

// AtMost reports whether a can be at most b, and requires it if that is not certain.
func (cs *Conditions) AtMost(a, b Dim) bool {
	slack := b.Sub(a)
	if slack.NonNegative() {
		return true
	}
	_, high := slack.Range()
	*cs = append(*cs, Condition{A: a, B: b, AtMost: true})
	return high >= 0
}

// meet returns the size that two equal sizes share, preferring a constant.
func (cs *Conditions) meet(a, b Dim) (Dim, bool) {
	ok := cs.Equal(a, b)
	if _, constant := b.Int(); constant {
		return b, ok
	}
	return a, ok
}

// Broadcast aligns two shapes from the right. Sizes must be equal, or the constant 1.
func (cs *Conditions) Broadcast(a, b Shape) (Shape, error) {
	if len(b) == 0 || slices.Equal(a, b) {
		return a, nil
	}
	out := slices.Concat(slices.Repeat(Of(1), max(len(b)-len(a), 0)), a)
	for i, size := range b {
		at, ok := &out[len(out)-len(b)+i], true
		if at.Is(1) {
			*at = size
		} else if !size.Is(1) {
			*at, ok = cs.meet(*at, size)
		}
		if !ok {
			return nil, fmt.Errorf("shapes %v and %v do not broadcast", a, b)
		}
	}
	return out, nil
}

// MatMul returns the shape of a matrix product. A vector is a row on the left
// and a column on the right, and its added axis is dropped. Leading axes broadcast.
func (cs *Conditions) MatMul(a, b Shape) (Shape, error) {
	if len(a) == 0 || len(b) == 0 {
		return nil, fmt.Errorf("shapes %v and %v cannot be multiplied: an operand has no axes", a, b)
	}
	leadA, leadB := max(len(a)-2, 0), max(len(b)-2, 0)
	if !cs.Equal(a[len(a)-1], b[leadB]) {
		return nil, fmt.Errorf("shapes %v and %v cannot be multiplied: the inner sizes %v and %v differ", a, b, a[len(a)-1], b[leadB])
	}
	batch, err := cs.Broadcast(a[:leadA], b[:leadB])
	if err != nil {
		return nil, fmt.Errorf("shapes %v and %v cannot be multiplied: the leading axes do not broadcast", a, b)
	}
	return slices.Concat(batch, a[leadA:len(a)-1], b[leadB+1:]), nil
}
