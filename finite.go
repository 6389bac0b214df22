package weft

import (
	"github.com/weft-tensor/weft/internal/nonfinite"
	"github.com/weft-tensor/weft/internal/settings"
	"github.com/weft-tensor/weft/passes"
)

// A NonFiniteError says which op, on which line, made a NaN or an infinity, at which index and from which operands.
type NonFiniteError = nonfinite.Error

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
