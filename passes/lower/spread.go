package lower

import (
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A spreading lets a stage walk its pixels and their channels as one loop. Whatever it
// reads for each pixel, or for each channel, becomes a table with an entry for each of both.
type spreading struct {
	stage            *kernel.Stage
	pixels, channels shape.Dim
	tables           []*kernel.Stage
	sources          []*kernel.Buffer // of each table
}

// spreadChannels returns a column gather from b in which the result's last two loops can merge, or else s itself. Its
// picks then count channels, and not pixels. It also returns the stages that must fill tables before it in each run.
func (d *draft) spreadChannels(s *kernel.Stage, b *kernel.Buffer, g columnGather) (spread *kernel.Stage, tables []*kernel.Stage) {
	last := len(s.Store.Index) - 1
	if last < 1 || g.columns != len(b.Shape)-2 || !slices.IsSorted(s.Store.Buffer.Order) {
		return s, nil
	}
	sp := &spreading{stage: s, pixels: s.Store.Index[last-1], channels: s.Store.Index[last]}
	if !slices.Contains(s.Loops, sp.pixels) || !slices.Contains(s.Loops, sp.channels) || sp.channels.Extent() != b.Shape[g.columns+1] || !sp.walksAsOne(s.Store.Offset()) ||
		shape.Index(s.Predicates()).Vars()&(sp.pixels.Vars()|sp.channels.Vars()|kernel.PickVars) != 0 {
		return s, nil
	}
	spread, ok := sp.rewrite(b, g)
	if !ok {
		return s, nil
	}
	for i, table := range sp.tables {
		if _, static := table.Store.Buffer.Shape.Ints(); static && (sp.sources[i].Place == kernel.Constant || d.prepares(sp.sources[i])) {
			d.stages[setup] = append(d.stages[setup], table)
		} else {
			tables = append(tables, table)
		}
	}
	return spread, tables
}

func (d *draft) prepares(b *kernel.Buffer) bool {
	return slices.ContainsFunc(d.stages[setup], func(s *kernel.Stage) bool { return s.Store.Buffer == b })
}

func (sp *spreading) walksAsOne(offset shape.Dim) bool {
	long, okLong := offset.Stride(sp.pixels)
	short, okShort := offset.Stride(sp.channels)
	return okLong && okShort && long == short.Mul(sp.channels.Extent())
}

func (sp *spreading) rewrite(b *kernel.Buffer, g columnGather) (*kernel.Stage, bool) {
	s, ok := new(*sp.stage), true
	isSmall := func(load *kernel.Expr) bool {
		return load.Index.Vars()&^(shape.Index(s.Over).Vars()|sp.pixels.Vars()|sp.channels.Vars()) == 0 && len(load.Guards) == 0
	}
	counting := map[shape.Dim]shape.Dim{} // channels, for each pick
	s.Picks = slices.Clone(s.Picks)
	for i, p := range s.Picks {
		if !isSmall(p.Load) {
			return nil, false
		}
		counting[p.Var] = shape.Var(kernel.ID(p.Var), p.Var.Extent().Mul(sp.channels.Extent()))
		s.Picks[i] = kernel.Pick{Var: counting[p.Var], Load: sp.tabulate(p.Load, sp.channelOf(p))}
	}
	s.Value = s.Value.Rebuild(func(e *kernel.Expr) *kernel.Expr {
		switch {
		case e.Kind != kernel.Load:
		case e.Buffer == b:
			pick, found := counting[e.Index[g.columns]]
			ok = ok && found && e.Index[g.columns+1] == sp.channels
			e.Index = append(slices.Clone(e.Index[:g.columns]), shape.Const(0), pick)
		case e.Index.Vars()&kernel.PickVars == 0 && sp.walksAsOne(e.Offset()):
		case isSmall(e):
			return sp.tabulate(e, e)
		default:
			ok = false
		}
		return e
	})
	return s, ok
}

// channelOf returns the place of the current channel of a picked pixel.
func (sp *spreading) channelOf(p kernel.Pick) *kernel.Expr {
	pixel, count := p.Load, sp.channels.Extent()
	if _, most := p.Var.Extent().Mul(count).Range(); most > math.MaxInt32 && pixel.DType != graph.Int64 {
		pixel = retyped(graph.Cast, pixel, graph.Int64)
	}
	number := func(d shape.Dim) *kernel.Expr { return &kernel.Expr{Kind: kernel.Index, DType: pixel.DType, Dim: d} }
	return kernel.Call(graph.Add, kernel.Call(graph.Mul, pixel, number(count)), number(sp.channels))
}

// tabulate returns a load of a new table, which holds a formula of one small load.
func (sp *spreading) tabulate(load, value *kernel.Expr) *kernel.Expr {
	loops := append(kernel.Among(sp.stage.Over, load.Index.Vars()), sp.pixels, sp.channels)
	table := temporary(value.DType, loops, spreadTable)
	table.Buffer.Order = table.Buffer.Axes()
	fill := &kernel.Stage{Loops: loops, Store: table, Value: value, Sites: sp.stage.Sites}
	sp.tables, sp.sources = append(sp.tables, fill), append(sp.sources, load.Buffer)
	return table.Expr()
}
