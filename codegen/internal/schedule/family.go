package schedule

import (
	"fmt"
	"slices"

	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/internal/machine"
)

// A setting is what scheduling knows of the machine and of the plan as a whole.
type setting struct {
	machine *machine.Machine
	cold    bool // the weights do not stay in cache from run to run
	tiny    bool // they stay in the nearest one

	verifier *kernel.Verifier // nil if schedules are not checked
}

// A family is the schedules that stand for one kernel of a plan: its variants, and those that prepare their operands.
type family struct {
	setting
	block     *kernel.Block                     // that the first kernel of its signature is in, for the verifier
	standIns  []*kernel.Buffer                  // for the kernel's buffers, in the order of its signature
	aliases   map[*kernel.Buffer]*kernel.Buffer // the stand-in that each buffer of a variant is
	rectified map[*kernel.Buffer]bool           // the stand-ins of which many elements are zero
	steady    map[*kernel.Buffer]int            // the stand-ins that the loop around the kernel does not change, with its steps

	members [phases][]*Schedule
	packs   map[packKey]kernel.Access // of constants
	named   struct{ scratch, others int }
}

// add schedules a job, and those that it needs.
func (f *family) add(j job) {
	d := &draft{job: j, family: f, out: Schedule{When: j.kernel.When, Hoisted: j.hoisted, restore: j.restore}, open: map[*kernel.Buffer]bool{}}
	if j.kernel.Repeats() { // an operand that changes could be packed only before all the steps
		d.out.Repeat, d.packing.Changing = repeatOf(j.kernel.Block()), false
	}
	d.packing.Changing = d.packing.Changing && !isStepOverWeights(j.kernel)
	if j.kernel.Stages[0].Sort != nil {
		f.enrol(j.phase, d.planSorts()...)
		return
	}
	d.runPasses()
	for _, need := range d.needs {
		if !d.superseded || need.phase == Setup {
			f.add(need)
		}
	}
	if !d.superseded {
		f.enrol(j.phase, new(d.out))
	}
	if d.batches != nil {
		f.add(*d.batches)
	}
}

// enrol makes finished schedules members of the family.
func (f *family) enrol(phase Phase, schedules ...*Schedule) {
	for _, s := range schedules {
		f.listBuffers(s)
	}
	f.members[phase] = append(f.members[phase], schedules...)
}

// runPasses adds the name of the pass to any panic.
func (d *draft) runPasses() {
	current := ""
	defer func() {
		if current != "" {
			panic(fmt.Sprintf("pass %s: %v", current, recover()))
		}
	}()
	for _, pass := range passes {
		current = pass.name
		pass.run(d)
	}
	current = ""
}

// listBuffers records the buffers that a schedule touches, and names those that have no name.
func (f *family) listBuffers(s *Schedule) {
	for _, stage := range s.stages() {
		for _, load := range stage.Loads() {
			if use := f.use(s, load.Buffer); use != nil && !use.Writes { // what an earlier stage wrote is no input
				use.Reads = true
			}
		}
		if use := f.use(s, stage.Store.Buffer); use != nil {
			use.Writes, use.Over = true, s.overwritable(stage.Store.Buffer)
		}
	}
}

// use returns a schedule's Use of b, or nil if b is scratch.
func (f *family) use(s *Schedule, b *kernel.Buffer) *Use {
	switch {
	case b.Name != "":
	case b.Place == kernel.Scratch:
		b.Name, f.named.scratch = fmt.Sprint("s", f.named.scratch), f.named.scratch+1
	default:
		b.Name, f.named.others = fmt.Sprint("{", f.named.others, "}"), f.named.others+1
	}
	if b.Place == kernel.Scratch {
		return nil
	}
	at := slices.IndexFunc(s.Buffers, func(u Use) bool { return u.Buffer == b })
	if at < 0 {
		at, s.Buffers = len(s.Buffers), append(s.Buffers, Use{Buffer: b})
	}
	return &s.Buffers[at]
}

func (s *Schedule) stages() (stages []*kernel.Stage) {
	if s.Sort != nil {
		return []*kernel.Stage{s.Sort.Stage}
	}
	for _, n := range s.Nests {
		stages = append(stages, n.Stage)
	}
	return stages
}
