// Package pb decodes the fields of onnx.proto that Weft reads. It walks the wire format
// itself, because generated code would copy every weight out of the mapped file.
package pb

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weft-tensor/weft/internal/mapped"
)

// A Model is a ModelProto.
type Model struct {
	Producer  string
	Opset     int // of the default domain, or 0 if the model does not use it
	Graph     *Graph
	Functions map[OpID]*Function
	External  map[string]*mapped.File // the files of external data, by location
}

// A Graph is a GraphProto whose nodes each follow those that they read.
type Graph struct {
	Nodes           []*Node
	Initializers    map[string]*Tensor
	Inputs, Outputs []Value
	free            []string // the names that it reads from the graphs around it
}

// A Function is a FunctionProto.
type Function struct {
	Graph
	Opset      int
	Attributes map[string]*Attribute // the defaults; nil where there is none
}

// An OpID names an operator or a function. The default domain is empty.
type OpID struct{ Domain, Name, Overload string }

// String returns the name, after the domain if there is one.
func (id OpID) String() string {
	if id.Domain == "" {
		return id.Name
	}
	return id.Domain + "." + id.Name
}

// A Node is a NodeProto. An input or an output that is left out has an empty name.
type Node struct {
	Op              OpID
	Name            string
	Inputs, Outputs []string
	Attributes      []*Attribute
}

// An Attribute is an AttributeProto. One number or string is a list of one.
type Attribute struct {
	Name    string
	Ref     string // the attribute of the enclosing function that stands in for this one
	Ints    []int64
	Floats  []float32
	Strings []string
	Tensor  *Tensor
	Graph   *Graph
}

// A Value is a ValueInfoProto.
type Value struct {
	Name     string
	Type     DataType
	HasShape bool
	Sizes    []Size
}

// A Size is a constant if Value is not negative. Otherwise it may have a Name.
type Size struct {
	Value int
	Name  string
}

// Decode reads a model. Its external data lies beside path, and is refused if path is empty.
// Even after an error, the caller must finish the files in External.
func Decode(file *mapped.File, path string) (*Model, error) {
	d := &decoder{file: file, path: path, external: map[string]*mapped.File{}}
	m := &Model{Functions: map[OpID]*Function{}, External: d.external}
	irVersion, imports := int64(0), false
	for f := range d.fields(file.Bytes) {
		switch f.number {
		case 1:
			irVersion = f.int()
		case 2:
			m.Producer = f.string()
		case 7:
			m.Graph = d.graph(f)
		case 8:
			m.Opset, imports = cmp.Or(defaultOpset(f), m.Opset), true
		case 25:
			id, function := d.function(f)
			m.Functions[id] = function
		}
	}
	switch {
	case m.Graph == nil:
		d.failf("the file is truncated, or is not an ONNX model: it has no graph")
	case len(m.Graph.free) > 0:
		d.failf("the model reads %q, which nothing defines", m.Graph.free[0])
	case len(m.Graph.Outputs) == 0:
		d.failf("the model has no outputs")
	case !imports && irVersion > 2:
		d.failf("the file is truncated or damaged: it names no opset")
	case !imports:
		m.Opset = 1
	}
	return m, d.err
}

func domain(f field) string {
	if name := f.string(); name != "ai.onnx" {
		return name
	}
	return ""
}

// defaultOpset returns an OperatorSetIdProto's version, or 0 if it is of another domain.
func defaultOpset(message field) (version int) {
	for f := range message.fields() {
		if f.number == 1 && domain(f) != "" {
			return 0
		} else if f.number == 2 {
			version = Int(f.int())
		}
	}
	return version
}

func (d *decoder) graph(message field) *Graph {
	if d.depth++; d.depth > maxDepth {
		d.failf("graphs are nested more than %d deep", maxDepth)
	}
	g := &Graph{Initializers: map[string]*Tensor{}}
	for f := range message.fields() {
		switch f.number {
		case 1:
			g.Nodes = append(g.Nodes, d.node(f))
		case 5, 15:
			t := d.tensor(f, f.number == 15)
			if g.Initializers[t.Name] != nil {
				d.failf("%q is defined twice", t.Name)
			}
			g.Initializers[t.Name] = t
		case 11:
			g.Inputs = append(g.Inputs, value(f))
		case 12:
			g.Outputs = append(g.Outputs, value(f))
		}
	}
	d.depth--
	d.sort(g)
	return g
}

func (d *decoder) function(message field) (id OpID, function *Function) {
	function = &Function{Attributes: map[string]*Attribute{}}
	for f := range message.fields() {
		switch f.number {
		case 1:
			id.Name = f.string()
		case 4:
			function.Inputs = append(function.Inputs, Value{Name: f.string()})
		case 5:
			function.Outputs = append(function.Outputs, Value{Name: f.string()})
		case 6:
			function.Attributes[f.string()] = nil
		case 7:
			function.Nodes = append(function.Nodes, d.node(f))
		case 9:
			function.Opset = cmp.Or(defaultOpset(f), function.Opset)
		case 10:
			id.Domain = domain(f)
		case 11:
			a := d.attribute(f)
			function.Attributes[a.Name] = a
		case 13:
			id.Overload = f.string()
		}
	}
	if d.sort(&function.Graph); len(function.free) > 0 {
		d.failf("the function %q reads %q, which nothing defines", id, function.free[0])
	}
	return id, function
}

func (d *decoder) node(message field) *Node {
	n := &Node{}
	for f := range message.fields() {
		switch f.number {
		case 1:
			n.Inputs = append(n.Inputs, f.string())
		case 2:
			n.Outputs = append(n.Outputs, f.string())
		case 3:
			n.Name = f.string()
		case 4:
			n.Op.Name = f.string()
		case 5:
			n.Attributes = append(n.Attributes, d.attribute(f))
		case 7:
			n.Op.Domain = domain(f)
		case 8:
			n.Op.Overload = f.string()
		}
	}
	return n
}

func (d *decoder) attribute(message field) *Attribute {
	const floatType, intType, stringType = 1, 2, 3
	a, kind := &Attribute{}, int64(0)
	for f := range message.fields() {
		switch f.number {
		case 1:
			a.Name = f.string()
		case 2, 7:
			for data := f.fixed(protowire.Fixed32Type); len(data) >= 4; data = data[4:] {
				a.Floats = append(a.Floats, math.Float32frombits(binary.LittleEndian.Uint32(data)))
			}
		case 3, 8:
			a.Ints = slices.AppendSeq(a.Ints, f.varints())
		case 4, 9:
			a.Strings = append(a.Strings, f.string())
		case 5, 22:
			a.Tensor = d.tensor(f, f.number == 22)
		case 6:
			a.Graph = d.graph(f)
		case 20:
			kind = f.int()
		case 21:
			a.Ref = f.string()
		}
	}
	switch { // writers that follow proto3 leave a zero out
	case a.Ref != "":
	case kind == floatType && a.Floats == nil:
		a.Floats = []float32{0}
	case kind == intType && a.Ints == nil:
		a.Ints = []int64{0}
	case kind == stringType && a.Strings == nil:
		a.Strings = []string{""}
	}
	return a
}

func value(message field) (v Value) {
	for f := range message.fields() {
		switch f.number {
		case 1:
			v.Name = f.string()
		case 2:
			for kind := range f.fields() {
				if kind.number == 1 {
					v.readTensorType(kind)
				} else if other, ok := containers[kind.number]; ok {
					v.Type = other
				}
			}
		}
	}
	return v
}

var containers = map[protowire.Number]DataType{4: sequenceType, 5: mapType, 8: sparseType, 9: optionalType}

func (v *Value) readTensorType(message field) {
	for f := range message.fields() {
		switch f.number {
		case 1:
			v.Type = DataType(f.int())
		case 2:
			v.HasShape = true
			for dim := range f.fields() {
				v.Sizes = append(v.Sizes, size(dim))
			}
		}
	}
}

func size(message field) Size {
	s := Size{Value: -1}
	for f := range message.fields() {
		switch f.number {
		case 1:
			s.Value = Int(f.int())
		case 2:
			s.Name = f.string()
		}
	}
	return s
}
