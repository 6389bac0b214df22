package weft

import (
	"github.com/weft-tensor/weft/codegen"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/nonfinite"
	"github.com/weft-tensor/weft/internal/settings"
	"github.com/weft-tensor/weft/passes"
)

// An Option adjusts a compilation.
type Option func(*settings.Settings)

// Targets returns the names of the targets that this machine can run, the best first.
func Targets() []string { return codegen.Targets() }

// Target chooses a target by name, whatever WEFT_TARGET says. Naming one that the machine lacks is an error.
func Target(name string) Option { return func(s *settings.Settings) { s.Target = name } }

// The levels of Precision. docs/numerics.md gives the error of each.
const (
	Full = passes.Full // the default: the accuracy of the graph's dtypes
	Fast = passes.Fast // convolutions may lose about one digit
	Int8 = passes.Int8 // as Fast, and products with constant weights may be taken in bytes
)

// Precision trades accuracy for speed. The level is Full, Fast or Int8.
func Precision(level passes.Precision) Option {
	return func(s *settings.Settings) { s.Passes.Precision = level }
}

// Threads caps the threads that one run uses. With 0, the default, only
// GOMAXPROCS and the number of CPUs do.
func Threads(n int) Option { return func(s *settings.Settings) { s.Threads = n } }

// MemoryLimit caps the bytes that the weights and all concurrent runs take together, in
// arenas, scratch and allocated outputs. A run that does not fit now waits its turn, and one that
// never could is a *LimitError. With 0, the default, it is the machine's memory or the
// cgroup's limit, and all such programs share it.
func MemoryLimit(bytes int) Option { return func(s *settings.Settings) { s.MemoryLimit = bytes } }

// FreeOSMemory makes Compile collect garbage and give the compiler's memory back to the system before the weights
// are loaded, which lowers the process's peak. Like debug.FreeOSMemory, it takes longer the larger your heap is.
func FreeOSMemory() Option { return func(s *settings.Settings) { s.FreeOSMemory = true } }

// Passes adds passes, which run in order after shape inference and before Weft's own.
func Passes(extra ...passes.Pass) Option {
	return func(s *settings.Settings) { s.Passes.Extra = append(s.Passes.Extra, extra...) }
}

// Verify checks the graph after every pass, and not only after those that Passes added. It also checks that no loop reads or writes out of range.
func Verify() Option {
	return func(s *settings.Settings) { s.Passes.Verify, s.Lower.Verify = true, true }
}

// Observe shows the graph to see after each pass. It must not change the graph.
func Observe(see func(pass string, g *graph.Graph)) Option {
	return func(s *settings.Settings) { s.Passes.Observe = see }
}

// CheckFinite is for debugging. It makes a run fail, with no state changed, if a node makes an infinity
// from finite operands or a NaN from operands that are not NaN. The error wraps a *NonFiniteError for
// the first such node. Infinities and NaNs that are given, such as a mask's -Inf, pass.
//
// The program is many times slower, and may round differently.
func CheckFinite() Option {
	return func(s *settings.Settings) {
		watch := new(nonfinite.Watch)
		s.Passes.Extra, s.Audit = append(s.Passes.Extra, passes.Pass{Name: "watch", Run: watch.Instrument}), watch.Audit
	}
}
