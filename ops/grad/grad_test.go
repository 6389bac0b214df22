package grad_test

import "github.com/weft-tensor/weft/ops"

type T = ops.Tensor
