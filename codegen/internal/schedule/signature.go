package schedule

import (
	"encoding/binary"
	"slices"

	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A signer writes out all that scheduling a kernel can depend on. That is
// everything in it but its sites, a block that the runtime repeats, and its buffers' names and contents.
type signer struct {
	numbers map[shape.Dim]int // in the order of their first signing
	text    []byte
	buffers []*kernel.Buffer
}

func newSigner() signer { return signer{numbers: map[shape.Dim]int{}} }

// sign returns the signature of a kernel, and its buffers in the order that the signature has them.
func (s *signer) sign(k *kernel.Kernel, rectified map[*kernel.Buffer]bool, steady map[*kernel.Buffer]int, phase Phase) (string, []*kernel.Buffer) {
	s.text, s.buffers = s.text[:0], nil
	s.ints(int(phase))
	s.dims(k.Shared...)
	s.ints(len(k.When), len(k.Stages))
	for _, c := range k.When {
		s.dims(c.A, c.B)
		s.ints(oneIf(c.AtMost))
	}
	if s.ints(oneIf(k.Repeats())); k.Repeats() {
		r := repeatOf(k.Block())
		s.ints(r.Stride, oneIf(r.Backward), oneIf(r.Flagged), oneIf(r.Lanes))
		s.dims(r.Step, r.Count)
	}
	for _, stage := range k.Stages {
		s.stage(stage)
	}
	for _, b := range s.buffers {
		s.ints(int(b.Place), int(b.DType), oneIf(b.Order == nil), oneIf(rectified[b]), steady[b])
		s.ints(b.Order...)
		s.dims(b.Shape...)
	}
	return string(s.text), s.buffers
}

func (s *signer) stage(stage *kernel.Stage) {
	for _, list := range [][]shape.Dim{stage.Loops, stage.Serial, stage.Over, stage.When, stage.Needed} {
		s.dims(list...)
	}
	s.ints(len(stage.Limits))
	for _, l := range stage.Limits {
		s.dims(l.Loop, l.From, l.To)
	}
	s.dims(stage.Segment.Length, stage.Segment.Mean)
	exprs := stage.Exprs()
	s.ints(len(stage.Picks), len(exprs), oneIf(stage.Partial), oneIf(stage.Sort != nil), stage.Winograd.Outputs, stage.Winograd.MostTaps)
	if sort := stage.Sort; sort != nil {
		s.ints(int(sort.Op), oneIf(sort.Attrs.Descending))
		s.dims(sort.Shape...)
	}
	for _, pick := range stage.Picks {
		s.dims(pick.Var)
	}
	s.access(stage.Store)
	for _, e := range exprs {
		s.ints(int(e.Kind), int(e.Op), int(e.DType), oneIf(e.NonPositive), len(e.Args))
		for _, arg := range e.Args {
			s.ints(slices.Index(exprs, arg))
		}
		switch e.Kind {
		case kernel.Literal, kernel.Apply:
			s.text = binary.AppendUvarint(s.text, e.Scalar.Bits)
		case kernel.Load:
			s.access(e.Access)
			s.dims(e.Guards...)
		case kernel.Index, kernel.Holds, kernel.Case:
			s.dims(e.Dim)
		}
	}
}

func (s *signer) access(a kernel.Access) {
	at := slices.Index(s.buffers, a.Buffer)
	if at < 0 {
		at, s.buffers = len(s.buffers), append(s.buffers, a.Buffer)
	}
	s.ints(at)
	s.dims(a.Index...)
}

// ints and dims start each list with its length, so that no two kernels' texts are the same.

func (s *signer) ints(list ...int) {
	s.text = binary.AppendUvarint(s.text, uint64(len(list)))
	for _, n := range list {
		s.text = binary.AppendUvarint(s.text, uint64(n))
	}
}

func (s *signer) dims(list ...shape.Dim) {
	s.text = binary.AppendUvarint(s.text, uint64(len(list)))
	for _, d := range list {
		if _, known := s.numbers[d]; !known {
			s.numbers[d] = len(s.numbers)
		}
		s.text = binary.AppendUvarint(s.text, uint64(s.numbers[d]))
	}
}

func oneIf(set bool) int {
	if set {
		return 1
	}
	return 0
}
