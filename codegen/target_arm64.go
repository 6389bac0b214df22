package codegen

import "github.com/weft-tensor/weft/codegen/internal/arm64"

var compileNative = arm64.Compile
