package runtime

import (
	"context"

	"github.com/weft-tensor/weft/internal/memory"
	"github.com/weft-tensor/weft/passes/kernel"
)

// weights is the program's own copy of the constant and prepared buffers that runs read.
type weights struct {
	block    *memory.Block
	size     int
	separate [][]byte // from Settings.Allocate
}

// loadWeights copies the constants that runs read, and runs the setup kernels.
func (p *Program) loadWeights() (err error) {
	var kept []*buffer // in the order of their use, which is how they will be streamed
	seen := map[*kernel.Buffer]bool{}
	keep := func(b *buffer) {
		if (b.Place == kernel.Constant || b.Place == kernel.Prepared) && !seen[b.Buffer] {
			seen[b.Buffer], kept = true, append(kept, b)
			p.weights.size = addBytes(p.weights.size, lines(p.cells[b.bytes]))
		}
	}
	for _, s := range p.steps {
		for _, use := range s.Buffers {
			keep(p.buffers[use.Buffer])
		}
	}
	for _, c := range p.checks {
		keep(c.index)
	}
	if p.weights.block, err = allocate("the program", p.weights.size, p.settings.MemoryLimit); err != nil {
		return err
	}
	free := p.weights.block.Bytes
	for _, b := range kept {
		bytes := free[:p.cells[b.bytes]]
		if free = free[lines(len(bytes)):]; p.settings.Allocate != nil {
			bytes = p.settings.Allocate(len(bytes))
			p.weights.separate = append(p.weights.separate, bytes)
		}
		if b.Place == kernel.Constant {
			copy(bytes, b.Array.Bytes())
		} else if p.settings.Poison {
			poison(bytes)
		}
		p.cells[b.address] = int(addressOf(bytes))
	}
	err = p.runSetup()
	for _, b := range kept {
		b.Array = nil
	}
	return err
}

// runSetup uses an arena of its own, which also holds the prepared buffers that no run reads.
func (p *Program) runSetup() error {
	if len(p.setup) == 0 {
		return nil
	}
	transient := func(b *kernel.Buffer) bool {
		return isTemporary(b) || b.Place == kernel.Prepared && p.buffers[b] == nil
	}
	f := newFrame(newSchedule(p.setup, p.module, transient, nil, 0), &p.settings, layout{})
	defer f.free()
	f.divide()
	if _, err := f.reserve(0, p.weights.size); err != nil {
		return err
	}
	for source, b := range f.buffers {
		if kept := p.buffers[source]; kept != nil && !transient(source) {
			f.cells[b.address] = p.cells[kept.address]
		} else if b.Place == kernel.Constant {
			f.bind(b, b.Array.Bytes())
		}
	}
	if f.fill(); p.settings.Poison {
		f.poison()
	}
	e := execution{frame: f}
	defer e.finish()
	err := e.run(context.Background(), 0, len(f.steps))
	for _, k := range p.setup {
		for _, use := range k.Buffers {
			use.Array = nil
		}
	}
	return err
}
