package runtime

import (
	"fmt"
	"math"
	"slices"

	"github.com/weft-tensor/weft/runtime/internal/arena"
	"github.com/weft-tensor/weft/shape"
)

// A section is all of a sequence that can be sized at one moment: the first before a run, and each
// of the others once a step has measured a symbol. Whatever needs several symbols belongs to the last.
type section struct {
	number int32
	value  *buffer // holds its symbol's value; nil in the first
	symbol int

	formulas     []formula
	tape         shape.Tape // evaluates them
	requirements []requirement
	steps        []int
	outputs      []int
	contents     [][]*buffer  // of each slot; all but the first took it over in place
	slots        []arena.Slot // with no sizes yet

	first, last int     // the steps during which its memory is in use
	beside      []int32 // the earlier sections, other than the first, whose memory is in use when it begins
}

const allSections = math.MaxInt32

// addSection begins one after the last step, which completes the value of a symbol.
func (s *sequence) addSection(value *buffer) {
	added, measuring := &section{number: int32(len(s.sections)), value: value, first: len(s.steps)}, &s.steps[len(s.steps)-1]
	if _, again := s.measured[value.Symbol.Name]; again || measuring.begins != nil {
		s.err = fmt.Errorf("internal error: %v is measured twice, or together with another size", value.Symbol)
	}
	value.always, measuring.begins = true, added
	s.sections, s.measured[value.Symbol.Name] = append(s.sections, added), added.number
}

// hasMeasured reports whether the steps so far measure every symbol from data in dims.
func (s *sequence) hasMeasured(dims ...shape.Dim) bool {
	return !slices.ContainsFunc(shape.MeasuredIn(dims...), func(symbol string) bool { return s.measured[symbol] == 0 })
}

func (s *sequence) sectionOf(d shape.Dim) (number int32) {
	for _, symbol := range shape.MeasuredIn(d) {
		if number = max(number, s.measured[symbol]); s.measured[symbol] == 0 {
			s.err = mistake("the size %s has no value where it is used: it is another graph's, or has one only inside a loop", symbol)
		}
	}
	return number
}

// latest returns the section from which on all of some cells have values.
func (s *sequence) latest(cells ...cell) (number int32) {
	for _, c := range cells {
		number = max(number, s.known[c])
	}
	return number
}

// spanSections works out how long each section's memory is in use.
func (s *sequence) spanSections() {
	s.sections[0].last = len(s.steps)
	var live []int32
	for _, own := range s.sections[1:] {
		for _, slot := range own.slots {
			own.last = max(own.last, slot.Last)
		}
		if n := len(own.steps); n > 0 {
			own.last = max(own.last, own.steps[n-1])
		}
		for _, b := range s.blocks { // its steps in a loop need their scratch again
			if b.begin >= own.first && (b.begin <= own.last || s.known[b.count] == own.number) {
				own.last = max(own.last, b.end-1)
			}
		}
		live = slices.DeleteFunc(live, func(n int32) bool { return s.sections[n].last < own.first })
		own.beside, live = slices.Clone(live), append(live, own.number)
	}
}
