// Package probe has the options of weft.Compile that only tests may use.
package probe

import (
	"testing"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/codegen/codegentest"
	"github.com/weft-tensor/weft/internal/exe"
	"github.com/weft-tensor/weft/internal/guard"
	"github.com/weft-tensor/weft/internal/machine"
	"github.com/weft-tensor/weft/internal/settings"
)

// Poison fills the arena, the scratch memory and the outputs that Weft
// allocates with 0xff bytes before each run. That is NaN in every float dtype.
func Poison() weft.Option { return func(s *settings.Settings) { s.Poison = true } }

// Guard puts every arena buffer, weight and scratch area at the end of a guard
// page of its own, until the test ends.
func Guard(tb testing.TB) weft.Option {
	return func(s *settings.Settings) { s.Allocate = func(bytes int) []byte { return guard.Bytes(tb, bytes) } }
}

// Threaded hands every kernel that has two or more tasks to the workers, however small it is.
func Threaded() weft.Option { return func(s *settings.Settings) { s.Threaded = true } }

// Inspect shows the executable to see, before it is loaded.
func Inspect(see func(*exe.Executable)) weft.Option {
	return func(s *settings.Settings) { s.Inspect = see }
}

// Machine compiles for a described machine. If this one lacks its instructions, they are slowly interpreted.
func Machine(m machine.Machine) weft.Option {
	return func(s *settings.Settings) { s.Described = new(codegentest.Target(m)) }
}

// TileAll gives Winograd's tiles to every convolution that can take them, whatever they gain.
func TileAll() weft.Option {
	return func(s *settings.Settings) { s.Lower.TileAll = true }
}
