package arm64

import (
	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/isel"
	"github.com/weft-tensor/weft/codegen/internal/regalloc"
)

// A run is LoadSplats that follow one another both in a body and in memory, so
// that one load brings all their elements. Since each is needed only after the one
// before, their register is busy no longer than theirs would have been.
type run struct {
	length int
	loaded value
}

// A member is a LoadSplat's place in its run.
type member struct {
	*run
	lane int
}

// findRuns places every LoadSplat of a whole lane in a run, whose length is a power of two.
func findRuns(f *ir.Func) map[*ir.Instr]member {
	members := map[*ir.Instr]member{}
	scan := func(body []ir.Value) {
		var pending []*ir.Instr
		flush := func() {
			for len(pending) > 0 {
				r := &run{length: min(1<<isel.Log2(len(pending)), vectorSize/pending[0].Storage.Size())}
				for lane, in := range pending[:r.length] {
					members[in] = member{r, lane}
				}
				pending = pending[r.length:]
			}
		}
		for _, v := range body {
			switch in := &f.Instrs[v]; {
			case in.Op == ir.LoadSplat && in.Storage.Size() >= 4:
				if len(pending) > 0 && !follows(in, pending[len(pending)-1]) {
					flush()
				}
				pending = append(pending, in)
			case in.Op.HasRegion(), in.Op.HasEffect() && in.Op != ir.Prefetch:
				flush()
			}
		}
		flush()
	}
	scan(f.Body)
	for _, region := range f.Regions {
		scan(region.Body)
	}
	return members
}

func follows(in, previous *ir.Instr) bool {
	return in.Args[0] == previous.Args[0] && in.Storage == previous.Storage && in.Imm == previous.Imm+int64(in.Storage.Size())
}

// selectLoadSplat loads the element in two ways, of which the allocator drops any
// that is unused: in every lane, and in one lane for the products that take it by element.
func (s *selector) selectLoadSplat(in *ir.Instr) value {
	size, at := in.Storage.Size(), s.matchAddress(in.Args[0], in.Imm)
	d := detail{recipe: resolved, form: loadSplat[size], disp: at.disp}
	if m, ok := s.runs[in]; ok {
		if m.lane == 0 {
			m.loaded = s.read(regalloc.Vector, loadVector[m.length*size], at)
		}
		d.element = element{m.loaded, uint8(m.lane), uint8(size)}
	}
	return s.unpack(in.Type, in.Storage, s.Here(instr{Class: regalloc.Vector, Args: args{at.base, at.index}}, d))
}
