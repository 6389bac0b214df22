package amd64

import "github.com/weft-tensor/weft/codegen/isel"

// A pool names the constants that follow the code as operands.
type pool struct{ isel.Pool }

func (p *pool) table(data []byte) operand { return memoryAt(rip, p.Table(data)) }

func (p *pool) repeat(bits int64, size int) operand { return memoryAt(rip, p.Repeat(bits, size)) }
