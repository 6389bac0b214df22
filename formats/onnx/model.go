// Package onnx reads ONNX models, and builds ordinary graphs from them out of package ops.
//
//	m, err := onnx.Load("model.onnx")
//	g, err := m.Graph()
//	prog, err := weft.Compile(g)
//
// Named dynamic axes become symbolic sizes, so one program serves every batch size and length.
// [Model.Apply] puts a model inside a graph of your own.
package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/weft-tensor/weft/formats/internal/sniff"
	"github.com/weft-tensor/weft/formats/internal/storage"
	"github.com/weft-tensor/weft/formats/onnx/internal/pb"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/mapped"
	"github.com/weft-tensor/weft/shape"
)

// A Model is a decoded ONNX file. It is immutable and safe for concurrent use.
type Model struct {
	name   string // in errors and profiles
	proto  *pb.Model
	static map[string]bool     // the values that must be known while the graph is built
	sizing map[string]bool     // those that decide sizes
	labels map[string][]string // by output
}

// Load reads a model and opens its external data. Weights stay in their files until a graph is compiled,
// which fails if one has been overwritten by then. A model that Weft cannot run still loads: see [Model.Unsupported].
func Load(path string) (*Model, error) {
	m, err := storage.Parse(path, func(file *mapped.File) (*Model, error) { return decode(file, path, filepath.Base(path)) })
	if _, isMistake := errors.AsType[*graph.Error](err); err != nil && !isMistake {
		return nil, &graph.Error{Err: err}
	}
	return m, err
}

// An ExternalDataError from [Load] gives the Location of a file of external data that cannot be read.
type ExternalDataError = pb.ExternalDataError

// Parse is Load for a model in memory, which cannot have external data. The model borrows data.
func Parse(data []byte) (*Model, error) {
	m, err := decode(&mapped.File{Bytes: data}, "", "model")
	if err != nil {
		return nil, &graph.Error{Err: err}
	}
	return m, nil
}

func decode(file *mapped.File, path, name string) (_ *Model, err error) {
	if err := sniff.Check(file.Bytes, sniff.ONNX); err != nil {
		return nil, err
	}
	proto, err := pb.Decode(file, path)
	for _, external := range proto.External {
		err = cmp.Or(external.Finish(), err)
		defer storage.CloseOnError(external, &err)
	}
	if err != nil {
		return nil, err
	}
	labels := indexLabels(proto.Graph)
	static, err := valuesBehind(proto, mustBeKnown)
	sizing, _ := valuesBehind(proto, decidesSize) // which fails as that does
	return &Model{name: name, proto: proto, static: static, sizing: sizing, labels: labels}, err
}

// ExternalFiles returns the paths of the files that hold the model's external data.
func (m *Model) ExternalFiles() (paths []string) {
	for _, file := range m.proto.External {
		paths = append(paths, file.Path())
	}
	slices.Sort(paths)
	return paths
}

// A Port describes an input or an output, as the file declares it.
type Port struct {
	Name  string
	DType graph.DType // 0 if Weft has no such type
	// Shape has a symbol for each dynamic axis. One that the file does not name is called after its place, as x.0.
	Shape shape.Shape
	// AnyShape says that the file does not give even the rank.
	AnyShape bool
	// Static says that an input's elements decide an axis or a rank, so that it needs [Bind].
	Static bool
	// Labels names the classes of an output that the file declares as strings or as maps. Strings are given as
	// int64 indices into Labels, and the maps of a ZipMap as rows with a column for each label.
	Labels []string
}

// Inputs describes the inputs. Those that have a default in the file count as weights.
func (m *Model) Inputs() (ports []Port) {
	for _, v := range m.proto.Graph.Inputs {
		if m.proto.Graph.Initializers[v.Name] == nil {
			p := port(v)
			p.Static = m.static[v.Name]
			ports = append(ports, p)
		}
	}
	return ports
}

// Outputs describes the outputs.
func (m *Model) Outputs() (ports []Port) {
	for _, v := range m.proto.Graph.Outputs {
		p := port(v)
		p.Labels = slices.Clone(m.labels[v.Name])
		ports = append(ports, p)
	}
	return ports
}

func port(v pb.Value) Port {
	p := Port{Name: v.Name, DType: v.Type.DType(), AnyShape: !v.HasShape}
	for axis, size := range v.Sizes {
		switch {
		case size.Value >= 0:
			p.Shape = append(p.Shape, shape.Const(size.Value))
		case slices.Contains([]string{"", "?", "None", "-1"}, size.Name): // converters' words for "unknown"
			p.Shape = append(p.Shape, shape.Sym(fmt.Sprintf("%s.%d", v.Name, axis)))
		default:
			p.Shape = append(p.Shape, shape.Sym(size.Name))
		}
	}
	return p
}

// Opset returns the version of the standard operators that the model uses.
func (m *Model) Opset() int { return m.proto.Opset }

// Producer returns the name of the program that wrote the file.
func (m *Model) Producer() string { return m.proto.Producer }

// Ops counts the nodes by operator, those of branches, loops and the model's own functions included.
func (m *Model) Ops() map[string]int {
	counts := map[string]int{}
	m.walk(m.proto.Graph.Nodes, func(n *pb.Node) { counts[n.Op.String()]++ })
	return counts
}

// Weights returns the model's initializers by name. Callers must not change the elements.
func (m *Model) Weights() map[string]graph.Array {
	weights := map[string]graph.Array{}
	for name, t := range m.proto.Graph.Initializers {
		if t.Type.DType() != 0 {
			weights[name] = t.Array
		}
	}
	return weights
}

// Unsupported lists every operator, attribute and type that the outputs depend on and Weft lacks.
// A missing use of an operator that Weft has, such as Scan with sequence_lens, shows only in [Model.Graph].
func (m *Model) Unsupported() []string { return m.missing(pb.Names(m.proto.Graph.Outputs)) }

// Operators lists the operators that Weft has, named as in [Model.Ops].
func Operators() []string { return slices.Sorted(maps.Keys(operators)) }
