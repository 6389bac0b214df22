package runtime

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/weft-tensor/weft/internal/exe"
	"github.com/weft-tensor/weft/internal/memory"
	"github.com/weft-tensor/weft/shape"
)

// String prints the optimised program: each kernel's buffers and loop nest. For
// one graph and target, the text depends only on the processor's cache sizes.
func (p *Program) String() string {
	var text strings.Builder
	text.WriteString(p.heading())
	for _, k := range p.Listing() {
		fmt.Fprintf(&text, "\n%s: %s\n%s", k.Name, k.Title(), indent(k.String()))
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// heading prints the program's memory and what it requires of sizes.
func (p *Program) heading() string {
	arena := memory.Format(p.static.extent)
	if !p.isStatic() {
		arena = fmt.Sprintf("about %v bytes", p.peakFormula())
	}
	return fmt.Sprintf("program for %s: %s, arena %s, weights %s\n%s",
		p.Target(), plural(len(p.steps), "kernel"), arena, memory.Format(p.weights.size), describeSection(p.sections[0]))
}

// A KernelListing is one kernel of a program, as its dumps show it.
type KernelListing struct {
	Name    string
	Source  string // the layer, line or model's node that its main work comes from
	Kind    string // of that work, as "matrix product"
	Setup   bool   // it ran once, when the program was compiled
	Buffers []BufferUse
	Loops   string
	Lines   []string // of the user's program, as main.go:12
	Remarks []string // on what holds it back at any size

	kernel *exe.Kernel
	sameAs string // the first kernel with this code, if that is another
}

// A BufferUse is a buffer that a kernel touches. Place and Name together identify the buffer.
type BufferUse struct {
	Place         string // input, output, state, constant, prepared or temporary
	Name          string
	Type          string // as float32[n,4], with the strides unless it is row-major
	Reads, Writes bool
	Why           string // it is stored, if the compiler made it
}

// Listing describes the kernels of the setup, and then those of a run, in order.
func (p *Program) Listing() (kernels []KernelListing) {
	first, names := map[*exe.Code]string{}, p.newNamer()
	for name, k := range p.namedKernels {
		code, d := k.Code, k.Describe()
		listing := KernelListing{
			Name: name, Source: names.source(k), Kind: kindOf(k, d), Setup: len(kernels) < len(p.setup), Lines: names.lines(k),
			Loops: describeBlock(k.Block) + strings.Join(append(describeWhen(k.When), k.Loops()), "\n"), kernel: k, sameAs: first[code],
		}
		if !listing.Setup {
			listing.Remarks = p.listedRemarks(k, d)
		}
		first[code] = cmp.Or(first[code], name)
		for _, use := range k.Buffers {
			listing.Buffers = append(listing.Buffers, describeUse(use))
		}
		if step := len(kernels) - len(p.setup); step >= 0 && p.steps[step].begins != nil {
			listing.Loops += describeSection(p.steps[step].begins)
		}
		kernels = append(kernels, listing)
	}
	return kernels
}

// Title returns the kernel's source and kind.
func (k KernelListing) Title() string { return k.Source + ", " + k.Kind }

// String prints the buffers, the loop nest, the reasons for them and the remarks.
func (k KernelListing) String() string {
	var text strings.Builder
	for _, b := range k.Buffers {
		verb := "reads "
		if b.Writes {
			verb = "writes"
		}
		fmt.Fprintln(&text, verb, b.Place, b.Name, b.Type)
	}
	text.WriteString(k.Loops)
	for _, b := range k.Buffers {
		if b.Writes && !strings.Contains(k.Loops, b.Why) {
			fmt.Fprintf(&text, "// %s is %s\n", b.Name, b.Why)
		}
	}
	for _, remark := range k.Remarks {
		fmt.Fprintln(&text, "// remark: it", remark)
	}
	if k.kernel == nil {
		return text.String()
	}
	return abbreviate(text.String(), k.kernel)
}

// Disassembly lists the kernel's instructions under its name, unless an earlier kernel has the same.
func (k KernelListing) Disassembly() string {
	switch {
	case k.kernel == nil || k.kernel.Code == nil:
		return k.Name + ": a sort, in Go\n"
	case k.sameAs != "":
		return fmt.Sprintf("%s: the same code as %s\n", k.Name, k.sameAs)
	}
	return k.Name + ":\n" + indent(k.kernel.Code.Disassemble())
}

// namedKernels yields every kernel, those of the setup first, under the name that dumps give it.
func (p *Program) namedKernels(yield func(string, *exe.Kernel) bool) {
	for i, k := range p.setup {
		if !yield(fmt.Sprintf("setup %d", i), k) {
			return
		}
	}
	for i, s := range p.steps {
		if !yield(p.kernelName(i), s.Kernel) {
			return
		}
	}
}

func (p *Program) kernelName(step int) string {
	if step >= p.commit {
		return fmt.Sprintf("commit %d", step)
	}
	return fmt.Sprintf("kernel %d", step)
}

// describeBlock prints the blocks around a kernel, the outermost first.
func describeBlock(b *exe.Block) string {
	if b == nil {
		return ""
	}
	return describeBlock(b.Outer) + "in " + b.Header + "\n"
}

// describeSection prints what a run measures and checks as a section begins.
func describeSection(s *section) (text string) {
	if s.value != nil {
		text = fmt.Sprintf("measure %s as %v\n", s.value.Name, s.value.Symbol)
	}
	for _, r := range s.requirements {
		text += fmt.Sprintf("require %v\n", r.Condition)
	}
	return text
}

func describeUse(b exe.Use) BufferUse {
	text := fmt.Sprintf("%v%v", b.DType, b.Shape)
	if b.Strides != nil {
		text += fmt.Sprintf(" strides %v", shape.Shape(b.Strides))
	}
	use := BufferUse{Place: string(b.Place), Name: b.Name, Type: text, Reads: b.Reads, Writes: b.Writes}
	if b.Why != nil {
		use.Why = b.Why.String()
	}
	return use
}

// Disassembly lists the instructions of each kernel.
func (p *Program) Disassembly() string {
	var text strings.Builder
	for _, k := range p.Listing() {
		text.WriteString(k.Disassembly())
	}
	return text.String()
}

// WritePerfMap names the generated code in the format that Linux's perf reads from /tmp/perf-PID.map.
func (p *Program) WritePerfMap(w io.Writer) error {
	seen := map[*exe.Code]bool{nil: true}
	for _, k := range p.Listing() {
		if code := k.kernel.Code; !seen[code] && len(code.Bytes) > 0 {
			seen[code] = true
			if _, err := fmt.Fprintf(w, "%x %x weft %s %s\n", code.Entry, len(code.Bytes), k.Name, strings.Join(strings.Fields(k.Title()), " ")); err != nil {
				return err
			}
		}
	}
	return nil
}
