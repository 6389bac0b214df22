package codegen

import "github.com/weft-tensor/weft/codegen/internal/amd64"

var compileNative = amd64.Compile
