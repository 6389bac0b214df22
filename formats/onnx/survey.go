package onnx

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/weft-tensor/weft/formats/onnx/internal/pb"
)

// walk visits some nodes, those of their graphs, and once each those of the functions that they call.
func (m *Model) walk(nodes []*pb.Node, visit func(*pb.Node)) {
	called := map[*pb.Function]bool{}
	for queue := slices.Clone(nodes); len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		visit(n)
		if f := m.proto.Functions[n.Op]; f != nil && !called[f] {
			queue, called[f] = append(queue, f.Nodes...), true
		}
		for _, a := range n.Attributes {
			if a.Graph != nil {
				queue = append(queue, a.Graph.Nodes...)
			}
		}
	}
}

// missing lists what some outputs depend on and Weft lacks.
func (m *Model) missing(outputs []string) []string {
	main, missing, read := m.proto.Graph, map[string]bool{}, map[string]bool{}
	needsDType := map[string]bool{} // read by what does not take 4-bit integers
	checkType := func(t pb.DataType) {
		if t.DType() == 0 {
			missing[fmt.Sprintf("the type %v", t)] = true
		}
	}
	if m.proto.Opset > maxOpset {
		missing[lackOfOpset(m.proto.Opset)] = true
	}
	graphs := []*pb.Graph{main}
	m.walk(main.Needed(outputs), func(n *pb.Node) {
		for _, name := range n.Inputs {
			read[name], needsDType[name] = true, needsDType[name] || !takesNibbles(n.Op)
		}
		if m.proto.Functions[n.Op] != nil {
			return
		}
		op, ok := operatorOf(n.Op)
		if !ok {
			missing[lackOf(n.Op)] = true
			return
		}
		for _, a := range n.Attributes {
			if lack := op.lacks(n.Op, a.Name, a); lack != "" {
				missing[lack] = true
			}
			if a.Graph != nil {
				graphs = append(graphs, a.Graph)
			}
		}
	})
	for _, name := range outputs {
		read[name], needsDType[name] = true, true
	}
	for _, g := range graphs {
		for name, t := range g.Initializers {
			if needsDType[name] || read[name] && t.Type.Nibbles() == 0 {
				checkType(t.Type)
			}
		}
	}
	for role, ports := range map[string][]pb.Value{"input": main.Inputs, "output": main.Outputs} {
		for _, v := range ports {
			switch {
			case !read[v.Name] || v.Type == 0:
			case v.Type.IsContainer():
				missing[lackOfPort(role, v.Name)] = true
			default:
				checkType(v.Type)
			}
		}
	}
	return slices.Sorted(maps.Keys(missing))
}

func lackOfPort(role, name string) string {
	return fmt.Sprintf("the %s %q, which is not a tensor", role, name)
}

func lackOfOpset(opset int) string {
	return fmt.Sprintf("opset %d (the newest is %d)", opset, maxOpset)
}

// plain quotes a name from the file unless it is harmless in a terminal.
func plain(name string) string {
	if quoted := strconv.Quote(name); len(quoted) != len(name)+2 || name == "" {
		return quoted
	}
	return name
}

// valuesBehind returns the names on whose elements the inputs with some role depend.
// It also finds a function that calls itself.
func valuesBehind(m *pb.Model, role byte) (static map[string]bool, err error) {
	t := tracer{model: m, role: role, functions: map[*pb.Function]map[string]bool{}}
	static = map[string]bool{}
	return static, attempt(func() { t.trace(m.Graph, static) })
}

type tracer struct {
	model     *pb.Model
	role      byte
	functions map[*pb.Function]map[string]bool // nil while one is being traced
	depth     int
}

// trace walks backward from each operand that has the role.
func (t *tracer) trace(g *pb.Graph, static map[string]bool) {
	t.depth++
	require(t.depth <= maxDepth, "functions and graphs are nested more than %d deep", maxDepth)
	for _, n := range slices.Backward(g.Nodes) {
		wanted := slices.ContainsFunc(n.Outputs, func(name string) bool { return static[name] })
		op, _ := operatorOf(n.Op)
		f := t.model.Functions[n.Op]
		for i, name := range n.Inputs {
			var needed bool
			if f != nil {
				needed = wanted || i < len(f.Inputs) && t.function(n.Op, f)[f.Inputs[i].Name]
			} else {
				needed = op.role(i) == t.role || wanted && op.role(i) != shapeOnly
			}
			if needed && name != "" {
				static[name] = true
			}
		}
		for _, a := range n.Attributes {
			if a.Graph != nil {
				for _, output := range a.Graph.Outputs {
					static[output.Name] = static[output.Name] || wanted
				}
				t.trace(a.Graph, static)
			}
		}
	}
	t.depth--
}

func (t *tracer) function(id pb.OpID, f *pb.Function) map[string]bool {
	static, seen := t.functions[f]
	require(!seen || static != nil, "the functions have a cycle: %q calls itself", id)
	if !seen {
		t.functions[f], static = nil, map[string]bool{}
		t.trace(&f.Graph, static)
		t.functions[f] = static
	}
	return static
}
