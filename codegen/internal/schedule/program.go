package schedule

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/internal/machine"
)

// A Phase says when a kernel runs. Only those that are Running can be stopped.
type Phase uint8

// The phases, as kernel.Plan has them.
const (
	Setup Phase = iota
	Running
	Commit
	phases
)

// A Program is the kernels of each phase, which scheduling has added to those of a plan.
type Program [phases][]*Kernel

// A Kernel is a schedule applied to some buffers.
type Kernel struct {
	Schedule *Schedule
	Buffers  []Use              // for each of the schedule's
	Sites    []graph.Site       // the user's lines that it computes, or prepares for
	Why      kernel.Explanation // of the plan's kernel, unless it only prepares for that
	Block    *kernel.Block

	Lead graph.Site // of its main work
}

// Rename puts the names of the kernel's buffers into a text about its schedule.
func (k *Kernel) Rename(text string) string {
	var names []string
	for i, standIn := range k.Schedule.Buffers {
		names = append(names, standIn.Name, k.Buffers[i].Name)
	}
	return strings.NewReplacer(names...).Replace(text)
}

// Options adjust Plan.
type Options struct {
	Verify bool            // panic if a schedule breaks a rule of the form
	Made   func(*Schedule) // sees each schedule as soon as it is finished
}

// A scheduler works through a plan in order, so that each kernel knows the layouts that its producers chose.
// The layers of a model are the same kernels on other buffers. So a kernel is scheduled
// for stand-ins, once for each signature, and every layer applies that to its own buffers.
type scheduler struct {
	setting
	made     func(*Schedule)
	program  Program
	signer   signer
	families map[string]*family // by signature

	packs     map[packKey]kernel.Access
	rectified map[*kernel.Buffer]bool // many of their elements are zero
	changes   changes
	warm      map[*kernel.Block]bool
	named     [kernel.Scratch]int
}

// Plan schedules every kernel of a plan, and settles the layouts and names of its buffers.
func Plan(ctx context.Context, plan *kernel.Plan, m machine.Machine, options Options) (Program, error) {
	s := &scheduler{
		setting: setting{machine: &m, cold: plan.WeightBytes > m.Core.L2/2, tiny: plan.WeightBytes <= m.Core.L1},
		made:    options.Made, signer: newSigner(), families: map[string]*family{},
		packs: map[packKey]kernel.Access{}, rectified: map[*kernel.Buffer]bool{}, changes: changesOf(plan), warm: warmLoops(plan, &m),
	}
	if options.Verify {
		s.verifier = kernel.NewVerifier(plan.Requirements)
	}
	for phase, kernels := range [phases][]*kernel.Kernel{plan.Setup, plan.Kernels, plan.Commit} {
		if err := s.addAll(ctx, kernels, Phase(phase)); err != nil {
			return Program{}, err
		}
	}
	hoist(s.program[Running])
	return s.program, nil
}

// add appends a kernel to the program, with all that it needs.
func (s *scheduler) add(k *kernel.Kernel, phase Phase) {
	s.noteRectified(k)
	steady := s.changes.steadyIn(k)
	signature, buffers := s.signer.sign(k, s.rectified, steady, phase)
	if s.warm[k.Block()] {
		signature += "warm"
	}
	if s.families[signature] == nil {
		s.families[signature] = s.newFamily(k, buffers, steady, phase)
	}
	first := len(s.program[phase])
	s.apply(s.families[signature], buffers, k)
	why, result := k.Explanation(), k.Stages[len(k.Stages)-1].Store.Buffer
	for _, added := range s.program[phase][first:] {
		if slices.ContainsFunc(added.Buffers, func(use Use) bool { return use.Writes && use.Buffer == result }) {
			added.Why = why
		}
	}
}

// newFamily schedules a copy of a kernel that has of its buffers only what a signature tells.
func (s *scheduler) newFamily(k *kernel.Kernel, buffers []*kernel.Buffer, steady map[*kernel.Buffer]int, phase Phase) *family {
	f := &family{
		setting: s.setting, block: k.Block(), aliases: map[*kernel.Buffer]*kernel.Buffer{},
		rectified: map[*kernel.Buffer]bool{}, steady: map[*kernel.Buffer]int{}, packs: map[packKey]kernel.Access{},
	}
	f.cold = f.cold && !s.warm[k.Block()]
	standInFor := map[*kernel.Buffer]*kernel.Buffer{}
	for _, b := range buffers {
		standIn := &kernel.Buffer{Place: b.Place, DType: b.DType, Shape: slices.Clone(b.Shape), Order: slices.Clone(b.Order)}
		f.standIns, standInFor[b], f.rectified[standIn] = append(f.standIns, standIn), standIn, s.rectified[b]
		f.steady[standIn] = steady[b]
	}
	f.addVariants(onBuffers(k, standInFor), phase)
	if s.made != nil {
		for _, member := range slices.Concat(f.members[:]...) {
			s.made(member)
		}
	}
	return f
}

// onBuffers returns a copy of k with each buffer replaced, and without its sites.
func onBuffers(k *kernel.Kernel, replacement map[*kernel.Buffer]*kernel.Buffer) *kernel.Kernel {
	copied := &kernel.Kernel{Shared: k.Shared, When: k.When}
	for _, s := range k.Stages {
		s = s.OnBuffers(replacement)
		s.Sites = nil
		copied.Stages = append(copied.Stages, s)
	}
	return copied
}

func sitesOf(k *kernel.Kernel) (sites []graph.Site) {
	for _, s := range k.Stages {
		for _, site := range s.Sites {
			if !slices.Contains(sites, site) {
				sites = append(sites, site)
			}
		}
	}
	return sites
}

// apply adds a family's members on the given buffers, except those that would pack a constant again.
func (s *scheduler) apply(f *family, buffers []*kernel.Buffer, planned *kernel.Kernel) {
	sites, lead := sitesOf(planned), slices.MaxFunc(planned.Stages, byWeight).Lead()
	own := map[*kernel.Buffer]*kernel.Buffer{}
	for i, standIn := range f.standIns {
		own[standIn], buffers[i].Order = buffers[i], standIn.Order
	}
	actual := func(standIn *kernel.Buffer) *kernel.Buffer {
		if standIn = cmp.Or(f.aliases[standIn], standIn); own[standIn] == nil { // a pass added it
			own[standIn] = &kernel.Buffer{Place: standIn.Place, DType: standIn.DType, Shape: standIn.Shape, Order: standIn.Order, Why: cmp.Or(standIn.Why, rearranged)}
		}
		return own[standIn]
	}
	packed := map[*kernel.Buffer]bool{}
	for key, pack := range f.packs {
		key.source = actual(key.source)
		if known, ok := s.packs[key]; ok {
			own[pack.Buffer], packed[pack.Buffer] = known.Buffer, true
		} else {
			s.packs[key] = kernel.Access{Buffer: actual(pack.Buffer), Index: pack.Index}
		}
	}
	for phase, members := range f.members {
		for _, member := range members {
			if slices.ContainsFunc(member.Buffers, func(use Use) bool { return use.Writes && packed[use.Buffer] }) {
				continue
			}
			k := &Kernel{Schedule: member, Buffers: make([]Use, len(member.Buffers)), Sites: sites, Lead: lead}
			if Phase(phase) == Running {
				k.Block = planned.Block()
			}
			for i, use := range member.Buffers {
				if b := use.Buffer; f.aliases[b] == nil && own[b] == nil {
					actual(b).Shape = member.restore.inAll(b.Shape)
				}
				k.Buffers[i] = Use{Buffer: s.withName(actual(use.Buffer)), Reads: use.Reads, Writes: use.Writes}
				for _, over := range use.Over {
					k.Buffers[i].Over = append(k.Buffers[i].Over, actual(over))
				}
			}
			s.program[phase] = append(s.program[phase], k)
		}
	}
}

var rearranged = kernel.Reason{Rule: "rearranged", Text: "stored, because the kernel that reads it is faster with its elements in this order"}

func (s *scheduler) withName(b *kernel.Buffer) *kernel.Buffer {
	if b.Name == "" {
		prefix := [kernel.Scratch]string{kernel.Temporary: "t", kernel.Constant: "c", kernel.Prepared: "p"}[b.Place]
		b.Name = fmt.Sprint(prefix, s.named[b.Place])
		s.named[b.Place]++
	}
	return b
}
