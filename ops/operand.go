package ops

import (
	"fmt"
	"math"
	"math/big"
	"reflect"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
	"github.com/weft-tensor/weft/shape"
)

// Scalar returns a number, a bool or a shape.Dim as a rank-0 tensor of t's dtype,
// for the left of an operator: x.Scalar(1).Sub(x) is 1 - x. It returns a Tensor as it is.
func (t Tensor) Scalar(value any) Tensor { return t.operand(t.DType(), value) }

// operand returns a value in t's graph. Anything but a Tensor takes the given dtype.
func (t Tensor) operand(dtype graph.DType, value any) Tensor {
	switch v := value.(type) {
	case Tensor:
		if v.g == nil {
			return t.Errorf("%w", errNoValue)
		}
		if t.g == nil {
			return v.Errorf("%w", errNoValue)
		}
		if v.g != t.g && v.node == nil {
			return t.Errorf("a tensor belongs to another graph, which has failed: %w", v.Err())
		}
		if v.node != nil && !t.g.Admit(v.node) {
			return t.none()
		}
		return v
	case shape.Dim:
		n, constant := v.Int()
		if !constant {
			return t.add(graph.Size, graph.Attrs{DType: dtype, Shape: shape.Shape{v}})
		}
		value = n
	case graph.Array:
		return t.Errorf("an array is not an operand; ops.ConstOf makes a tensor of it")
	}
	s, err := scalar(dtype, value)
	if err != nil {
		return t.Errorf("%w", err)
	}
	return t.add(graph.Literal, graph.Attrs{Scalar: s})
}

// alike returns an operand if its dtype is t's.
func (t Tensor) alike(other any) Tensor {
	u := t.operand(t.DType(), other)
	if t.DType() != u.DType() {
		return t.Errorf("the dtypes of %v and %v differ; cast one of them", t, u)
	}
	return u
}

// pair returns the other operand of a binary op, if its dtype and shape agree with t's.
// A composition calls it first, so that an error shows the operands as the user gave them.
func (t Tensor) pair(other any) Tensor {
	u := t.alike(other)
	both := stretchShort(t, u)
	if _, err := new(shape.Conditions).Broadcast(both[0].dims(), both[1].dims()); err != nil {
		return t.Errorf("%w", err)
	}
	return u
}

// firstTensor returns the first of the values that is a tensor of some graph.
func firstTensor[T any](values ...T) Tensor {
	for _, value := range values {
		if t, ok := any(value).(Tensor); ok && t.g != nil {
			return t
		}
	}
	return Tensor{}
}

// scalar converts a Go number or bool, refusing what an integer dtype cannot hold.
func scalar(dtype graph.DType, value any) (graph.Scalar, error) {
	if !dtype.IsValid() {
		return graph.Scalar{}, fmt.Errorf("%d is not a dtype", dtype)
	}
	if half, ok := value.(interface{ Float32() float32 }); ok && reflect.TypeOf(value).Kind() == reflect.Uint16 {
		value = half.Float32()
	}
	var whole *big.Int
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Bool && dtype == graph.Bool:
		if whole = new(big.Int); v.Bool() {
			whole.SetInt64(1)
		}
	case v.Kind() == reflect.Bool:
	case v.CanInt():
		whole = big.NewInt(v.Int())
	case v.CanUint():
		whole = new(big.Int).SetUint64(v.Uint())
	case v.Kind() == reflect.Slice:
		return graph.Scalar{}, fmt.Errorf("a %T is not an operand; ops.Const makes a tensor of a slice", value)
	case !v.CanFloat():
		return graph.Scalar{}, fmt.Errorf("an operand is a Tensor, a shape.Dim or a number, not %T", value)
	case dtype.IsFloat():
		return dtype.Float(v.Float()), nil
	case v.Float() == math.Trunc(v.Float()):
		whole, _ = big.NewFloat(v.Float()).Int(nil) // nil for an infinity
	}
	switch {
	case whole == nil:
	case whole.IsInt64() && (dtype.IsFloat() || dtype.IsSigned() || whole.Sign() >= 0):
		if s := dtype.Int(whole.Int64()); dtype.IsFloat() || int64(s.Bits) == whole.Int64() {
			return s, nil
		}
	case whole.IsUint64() && dtype.IsFloat():
		return dtype.Float(float64(whole.Uint64())), nil
	case whole.IsUint64() && dtype == graph.Uint64:
		return graph.Scalar{DType: dtype, Bits: whole.Uint64()}, nil
	}
	return graph.Scalar{}, fmt.Errorf("%v cannot hold %v", dtype, value)
}

func isFloat(value any) bool { return reflect.ValueOf(value).CanFloat() }

// integer returns a Go integer as an int, saturating as a shape.Dim does.
func integer(value any) (int, bool) {
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return int(min(max(v.Int(), -math.MaxInt), math.MaxInt)), true
	case v.CanUint():
		return int(min(v.Uint(), math.MaxInt)), true
	}
	return 0, false
}

// size converts an integer or a shape.Dim. Anything else is a mistake, and gives 0.
func (t Tensor) size(value any) shape.Dim {
	switch v := value.(type) {
	case shape.Dim:
		return v
	case Tensor:
		t.Errorf("a size is an integer or a shape.Dim, not a tensor; AsSize makes a size of one")
	case string:
		t.Errorf("a size is an integer or a shape.Dim, such as shape.Sym(%q), not a string", v)
	}
	n, ok := integer(value)
	if !ok {
		t.Errorf("a size is an integer or a shape.Dim, not %T", value)
	}
	return shape.Const(n)
}

// sizes converts a list of sizes, in which a whole shape stands for its own.
func (t Tensor) sizes(values []any) shape.Shape {
	s := make(shape.Shape, 0, len(values))
	for _, value := range values {
		switch v := value.(type) {
		case shape.Shape:
			s = append(s, v...)
		case []shape.Dim:
			s = append(s, v...)
		case []int:
			s = append(s, shape.Of(v...)...)
		default:
			s = append(s, t.size(v))
		}
	}
	return s
}

// floats returns t in the dtype that its arithmetic is done in, which for a 16-bit float is float32.
// It is a mistake if t is not of floats.
func (t Tensor) floats() Tensor {
	if !t.DType().IsFloat() {
		return t.Errorf("%v is not of floats; cast it first", t)
	}
	return t.Cast(dtypes.Working(t.DType()))
}
