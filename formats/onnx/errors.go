package onnx

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weft-tensor/weft/graph"
)

// An UnsupportedError lists all that a model needs and Weft lacks.
type UnsupportedError struct{ Missing []string }

// Error gives the list.
func (e *UnsupportedError) Error() string {
	return "the model needs what Weft does not support: " + strings.Join(e.Missing, "; ")
}

// An UnboundError says that the graph's shapes depend on something that only a run would know.
type UnboundError struct {
	Inputs []string // which need [Bind]
	Sizes  []string // which need [Size]
}

// Error says what to bind or fix.
func (e *UnboundError) Error() string {
	if len(e.Inputs) == 0 {
		return fmt.Sprintf("this needs constant sizes: fix %q with onnx.Size", e.Sizes)
	}
	return fmt.Sprintf("an axis, a rank or a setting depends on data: give the inputs %q values with onnx.Bind", e.Inputs)
}

// A limitError says that a model is too large to build.
type limitError struct{ error }

func beyondLimit(format string, args ...any) { panic(refusal{limitError{fmt.Errorf(format, args...)}}) }

// A refusal is the panic that abandons a node. It never leaves the package.
type refusal struct{ error }

func refuse(format string, args ...any) { panic(refusal{fmt.Errorf(format, args...)}) }

// require refuses unless a condition holds.
func require(condition bool, format string, args ...any) {
	if !condition {
		refuse(format, args...)
	}
}

func unsupported(format string, args ...any) {
	panic(refusal{&UnsupportedError{[]string{fmt.Sprintf(format, args...)}}})
}

// attempt returns the refusal that f ends in, if any. The converters index by ranks that a malformed model
// can make nonsense, so any other panic becomes an error too: a model file must not crash its reader.
func attempt(f func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case refusal:
			err = cause.error
		case *graph.Error: // a weight's file has changed
			err = cause
		default:
			err = fmt.Errorf("the operands do not fit the operator (%v)", cause)
		}
	}()
	f()
	return nil
}

// guarded makes a refusal in f the graph's mistake, so that a body that is being built is closed in good order.
func (b *builder) guarded(f func()) {
	site, depth, counters := b.site, b.depth, b.counters
	if err := attempt(f); err != nil {
		b.g.At(b.site, func() { b.g.Fail(b.site, err) })
	}
	b.site, b.depth, b.counters = site, depth, counters
}

// try returns the mistake or the refusal that f ends in, and leaves the graph fit to go on with.
func (b *builder) try(f func()) *graph.Error {
	b.check()
	failure, _ := errors.AsType[*graph.Error](b.g.Try(func() { b.guarded(f) }))
	return failure
}

// cause describes a failure, and names its node unless that is the one in hand.
func (b *builder) cause(failure *graph.Error) string {
	if failure.Site == b.site {
		return failure.Err.Error()
	}
	return failure.Error()
}

// raise gives up with what try returned.
func (b *builder) raise(failure *graph.Error) {
	b.site = failure.Site
	panic(refusal{failure.Err})
}

// isLack reports whether a failure is Weft's, and not one that any runtime would meet in the model.
func isLack(err error) bool {
	return errors.As(err, new(*UnsupportedError)) || errors.As(err, new(*UnboundError)) || errors.As(err, new(limitError))
}
