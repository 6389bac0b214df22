package ops

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weft-tensor/weft/ops/internal/dtypes"
	"github.com/weft-tensor/weft/shape"
)

// Einsum multiplies tensors and sums over axes as an equation in NumPy's notation says:
// "bij,bjk->bik" is a batch of matrix products. A letter repeated in one operand takes its
// diagonal, "..." stands for axes that broadcast, and with no "->" the result has those axes and
// then, in alphabetical order, the letters that appear once. Dtypes are as for MatMul.
//
// Tensors are contracted two at a time, and each step takes the pair with the smallest result.
func Einsum(equation string, tensors ...Tensor) Tensor {
	t, ranks := firstTensor(tensors...), make([]int, len(tensors))
	for i, u := range tensors {
		ranks[i] = t.alike(u).Rank()
	}
	inputs, output, err := parseEinsum(equation, ranks)
	if err != nil || !t.ok() {
		return t.Errorf("equation %q: %w", equation, err)
	}
	factors := make([]factor, len(tensors))
	for i, u := range tensors {
		factors[i] = factor{u, inputs[i]}
	}
	if err := agree(factors); err != nil {
		return t.Errorf("equation %q: %w", equation, err)
	}
	for i, f := range factors {
		f.Tensor = f.Cast(dtypes.Working(t.DType()))
		factors[i] = f.diagonals()
	}
	for i, f := range factors {
		factors[i] = f.keeping(needed(factors, output, i))
	}
	for len(factors) > 1 && t.ok() {
		i, j := cheapestPair(factors, output)
		factors[i] = factors[i].product(factors[j]).keeping(needed(factors, output, i, j))
		factors = slices.Delete(factors, j, j+1)
	}
	return factors[0].arranged(output).Cast(t.DType())
}

// A label names an axis: a letter, or for those under "..." their place from the right, as -1, -2.
type label = rune

// parseEinsum returns the labels of each operand's axes, and of the result's.
func parseEinsum(equation string, ranks []int) (inputs [][]label, output []label, err error) {
	left, right, explicit := strings.Cut(strings.ReplaceAll(equation, " ", ""), "->")
	terms := strings.Split(left, ",")
	if len(terms) != len(ranks) {
		return nil, nil, fmt.Errorf("it names %d operands, and there are %d", len(terms), len(ranks))
	}
	unnamed := 0
	for i, term := range terms {
		spare := max(ranks[i]-len(term)+len("..."), 0)
		labels, err := parseTerm(term, spare)
		if err != nil {
			return nil, nil, err
		}
		if len(labels) != ranks[i] {
			return nil, nil, fmt.Errorf("%q does not name the %d axes of operand %d", term, ranks[i], i)
		}
		if inputs = append(inputs, labels); strings.Contains(term, "...") {
			unnamed = max(unnamed, spare)
		}
	}
	all := slices.Concat(inputs...)
	if !explicit {
		return inputs, slices.DeleteFunc(distinct(slices.Sorted(slices.Values(all))), func(l label) bool {
			return l > 0 && strings.Count(left, string(l)) > 1
		}), nil
	}
	if output, err = parseTerm(right, unnamed); err != nil {
		return nil, nil, err
	}
	if len(distinct(output)) != len(output) || len(common(output, all)) != len(output) {
		return nil, nil, errors.New("each letter of the result must appear once in it, and in an operand")
	}
	return inputs, output, nil
}

// parseTerm returns the labels of a term in which "..." stands for some number of axes.
func parseTerm(term string, unnamed int) ([]label, error) {
	before, after, ellipsis := strings.Cut(term, "...")
	if strings.ContainsFunc(before+after, func(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') }) {
		return nil, fmt.Errorf(`%q must be letters, with at most one "..."`, term)
	}
	labels := []label(before)
	for place := -unnamed; ellipsis && place < 0; place++ {
		labels = append(labels, label(place))
	}
	return append(labels, []label(after)...), nil
}

// distinct returns the labels without repeats, in order of appearance.
func distinct(labels []label) (once []label) {
	for _, l := range labels {
		if !slices.Contains(once, l) {
			once = append(once, l)
		}
	}
	return once
}

// common returns those of the labels that are among others.
func common(labels, others []label) []label {
	return slices.DeleteFunc(slices.Clone(labels), func(l label) bool { return !slices.Contains(others, l) })
}

// A factor is a tensor with a label on each axis.
type factor struct {
	Tensor
	labels []label
}

// agree checks that the axes with one label broadcast, and within one operand are equal.
func agree(factors []factor) error {
	owner := map[label]factor{}
	for _, f := range factors {
		for axis, l := range f.labels {
			size := f.Dim(axis)
			f.Require(shape.Condition{A: f.size(l), B: size}, "the axes of %v that %q repeats differ in size", f.dims(), string(l))
			if first, seen := owner[l]; !seen || first.size(l).Is(1) {
				owner[l] = f
			} else if !size.Is(1) && !new(shape.Conditions).Equal(first.size(l), size) {
				return fmt.Errorf("shapes %v and %v disagree: sizes %v and %v have one label", first.dims(), f.dims(), first.size(l), size)
			}
		}
	}
	return nil
}

// size returns the size of the axis with a label, or 1 if there is none.
func (f factor) size(l label) shape.Dim {
	if axis := slices.Index(f.labels, l); axis >= 0 {
		return f.Dim(axis)
	}
	return one
}

// diagonals merges the axes that share a label.
func (f factor) diagonals() factor {
	for axis := 0; axis < len(f.labels); axis++ {
		if l, first := f.labels[axis], slices.Index(f.labels, f.labels[axis]); first < axis {
			f = factor{f.Diagonal(first, axis), slices.Concat(f.labels[:first], f.labels[first+1:axis], f.labels[axis+1:], []label{l})}
			axis = 0
		}
	}
	return f
}

// keeping sums over the axes whose labels are not wanted.
func (f factor) keeping(wanted []label) factor {
	var axes []int
	for axis, l := range f.labels {
		if !slices.Contains(wanted, l) {
			axes = append(axes, axis)
		}
	}
	return factor{f.total(axes...).reshape(without(f.dims(), axes)), common(f.labels, wanted)}
}

// arranged returns the tensor with one axis for each label, of size 1 if f lacks it.
func (f factor) arranged(labels []label) Tensor {
	var order []int
	var sizes shape.Shape
	for _, l := range labels {
		if sizes = append(sizes, f.size(l)); slices.Contains(f.labels, l) {
			order = append(order, slices.Index(f.labels, l))
		}
	}
	return f.Permute(order...).reshape(sizes)
}

func (f factor) product(other factor) factor {
	labels := distinct(slices.Concat(f.labels, other.labels))
	return factor{f.arranged(labels).times(other.arranged(labels)), labels}
}

// needed returns the labels of the result and of every factor but some.
func needed(factors []factor, output []label, except ...int) []label {
	labels := slices.Clone(output)
	for i, f := range factors {
		if !slices.Contains(except, i) {
			labels = append(labels, f.labels...)
		}
	}
	return labels
}

// cheapestPair returns the two factors whose contraction has the fewest elements.
func cheapestPair(factors []factor, output []label) (first, second int) {
	const guess = 256 // stands in for a symbolic size
	least := -1.0
	for j, b := range factors {
		for i, a := range factors[:j] {
			elements := 1.0
			for _, l := range common(distinct(slices.Concat(a.labels, b.labels)), needed(factors, output, i, j)) {
				low, high := a.size(l).Max(b.size(l)).Range()
				elements *= float64(max(low, min(high, guess)))
			}
			if least < 0 || elements < least {
				first, second, least = i, j, elements
			}
		}
	}
	return first, second
}
