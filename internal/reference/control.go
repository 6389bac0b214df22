package reference

import (
	"errors"
	"slices"

	"github.com/weft-tensor/weft/graph"
)

// ErrUndecided says that rounding may settle a condition or a size in several ways, so that the reference has no one result.
var ErrUndecided = errors.New("a condition lies within the bounds of rounding")

// call returns the outputs of a body.
func (s *step) call(body *graph.Graph, args []*Tensor) (outputs []*Tensor, err error) {
	env := s.env
	env.Inputs = map[string]*Tensor{}
	for i, input := range body.Inputs() {
		env.Inputs[input.Attrs.Name] = args[i]
	}
	if err := env.meets(body, func([]string) bool { return true }); err != nil {
		return nil, err
	}
	values, err := Eval(body, env)
	if err != nil {
		return nil, err
	}
	for _, o := range body.Outputs() {
		outputs = append(outputs, values.Of(o.Node))
	}
	return outputs, nil
}

// holds reports whether any element of a condition is true.
func holds(condition *Tensor) (bool, error) {
	if slices.ContainsFunc(condition.cells, cell.unknown) {
		return false, ErrUndecided
	}
	return slices.ContainsFunc(condition.cells, func(c cell) bool { return c.bits != 0 }), nil
}

func (s *step) branch() error {
	yes, err := holds(s.args[0])
	if err != nil {
		return err
	}
	side := s.Bodies()[1]
	if yes {
		side = s.Bodies()[0]
	}
	s.out.results, err = s.call(side, s.args[1:])
	return err
}

func (s *step) loop() error {
	c, count := s.Attrs.Control, s.env.Size(s.Attrs.Count)
	body, args := c.Bodies[0], slices.Clone(s.args)
	var stacks []*Tensor
	for _, o := range body.Outputs()[c.Carried:] {
		stacks = append(stacks, New(o.Node.DType, append([]int{count}, s.env.Shape(o.Node.Shape)...)))
	}
	for place := range count {
		if c.While {
			if going, err := holds(args[0]); err != nil {
				return err
			} else if !going {
				break
			}
		}
		if s.Attrs.Descending {
			place = count - 1 - place
		}
		for i := c.Carried; i < c.Carried+c.Sliced; i++ {
			args[i] = s.args[i].row(place)
		}
		outputs, err := s.call(body, args)
		if err != nil {
			return err
		}
		copy(args, outputs[:c.Carried])
		for i, y := range outputs[c.Carried:] {
			copy(stacks[i].row(place).cells, y.cells)
			stacks[i].liberties |= y.liberties
		}
	}
	s.out.results = append(args[:c.Carried], stacks...)
	return nil
}

// row returns one place on axis 0, which shares t's cells.
func (t *Tensor) row(place int) *Tensor {
	row, n := *t, product(t.Shape[1:])
	row.Shape, row.cells = t.Shape[1:], t.cells[place*n:][:n]
	return &row
}
