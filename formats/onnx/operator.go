package onnx

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weft-tensor/weft/formats/onnx/internal/pb"
	"github.com/weft-tensor/weft/ops"
)

// An operator is an ONNX operator, in all its versions.
type operator struct {
	// convert returns the first output, and leaves any others in the call.
	convert func(*call) ops.Tensor
	// inputs names the inputs. A prefix marks a role, and a suffix of * any number of inputs.
	inputs string
	// attributes names every attribute that convert honours, and after = the strings that one may be, or the word type.
	attributes string
}

// The roles of inputs.
const (
	mustBeKnown = '#' // its elements must be known while the graph is built
	decidesSize = '^' // they are worked out then if they can be, and otherwise by the run
	shapeOnly   = '~' // its elements are not read
)

// operators is filled by the files that hold the converters. A name outside the standard domain starts with its own.
var operators = map[string]operator{}

func register(table map[string]operator) { maps.Copy(operators, table) }

func operatorOf(id pb.OpID) (operator, bool) {
	op, ok := operators[id.String()]
	return op, ok
}

// takesNibbles reports whether an operator reads weights of 4-bit integers. Weft has no such dtype, so no other can.
func takesNibbles(id pb.OpID) bool {
	return id.String() == "DequantizeLinear" || id.String() == "com.microsoft.GatherBlockQuantized"
}

func lackOf(id pb.OpID) string { return "the operator " + plain(id.String()) }

// input returns how an input is written in the table, or nothing if there is no such input.
func (op operator) input(i int) (name string) {
	for name = range strings.FieldsSeq(op.inputs) {
		if i--; i < 0 || strings.HasSuffix(name, "*") {
			return name
		}
	}
	return ""
}

func (op operator) role(i int) byte { return (op.input(i) + " ")[0] }

// lacks says what Weft lacks to honour an attribute, if anything.
func (op operator) lacks(operator pb.OpID, name string, a *pb.Attribute) string {
	if name == "consumed_inputs" || strings.HasPrefix(name, "__") { // by the standard, these never change a result
		return ""
	}
	for declared := range strings.FieldsSeq(op.attributes) {
		declared, choices, limited := strings.Cut(declared, "=")
		if declared != name {
			continue
		}
		for _, s := range a.Strings {
			if limited && !slices.Contains(strings.Split(choices, "|"), strings.ToLower(s)) {
				return fmt.Sprintf("%s with %s %q", operator, name, s)
			}
		}
		if a.Tensor != nil && a.Tensor.Type.DType() == 0 {
			return fmt.Sprintf("the type %v", a.Tensor.Type)
		}
		if choices == "type" && len(a.Ints) == 1 && a.Ints[0] != 0 && pb.DataType(a.Ints[0]).DType() == 0 {
			return fmt.Sprintf("the type %v", pb.DataType(a.Ints[0]))
		}
		return ""
	}
	return fmt.Sprintf("the attribute %q of %s", name, operator)
}
