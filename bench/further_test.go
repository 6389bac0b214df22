package bench

import "github.com/weft-tensor/weft/ops"

// further are workloads that were chosen after the scheduler was tuned, to check that its speed is general.
var further = []workload{
	{"gate_last5", shapes{{131071, 5}, {131071, 5}}, gate},
	{"softmax_prime", shapes{{1543, 211}}, softmax},
	{"rms_middle", shapes{{97, 61, 127}}, rmsMiddle},
	{"stencil_rgb", shapes{{601, 603, 3}}, stencil},

	{"sum_axes02", shapes{{101, 53, 211}}, reduce(ops.Add, 0, 2)},
	{"max_middle_last5", shapes{{89, 2003, 5}}, reduce(ops.Max, 1)},
	{"max_plus_batched", shapes{{7, 101, 103}, {7, 103, 97}}, maxPlusBatched},
	{"nearest_last2", shapes{{30011, 2}, {127, 2}}, nearestCentre},

	{"reverse3", shapes{{127, 131, 61}}, permute(2, 1, 0)},
	{"rotate_first3", shapes{{3, 509, 257}}, permute(2, 0, 1)},
	{"swap_last5", shapes{{419, 421, 5}}, permute(1, 0, 2)},
	{"sub_transposed_batched", shapes{{11, 251, 263}, {11, 263, 251}}, subTransposed},

	{"matmul_skinny", shapes{{3, 2039}, {2039, 769}}, matMul},
	{"matmul_transposed", shapes{{331, 709}, {331, 277}}, matMulTransposed},
	{"matmul_batched_last5", shapes{{1009, 2, 61}, {1009, 61, 5}}, matMul},
	{"conv5x5_stride2", shapes{{3, 11, 67, 71}}, stridedConv},

	{"mlp_prime", shapes{{37, 101}}, mlp(211, 53, 2)},
	{"encoder_53", shapes{{2, 53, 120}}, encoder(3, 5, 479)},
	{"inverted_prime", shapes{{2, 19, 29, 31}}, invertedResidual},
	{"gated_prime", shapes{{3, 331}}, gatedDecode(5, 907)},
}

func gate(_ *model, x []ops.Tensor) ops.Tensor { return x[0].Mul(x[0].Sigmoid()).Mul(x[1]) }

func rmsMiddle(_ *model, x []ops.Tensor) ops.Tensor {
	return x[0].Mul(x[0].Square().Mean(1, ops.KeepDims).Add(1e-5).Rsqrt())
}

func maxPlusBatched(_ *model, x []ops.Tensor) ops.Tensor {
	return x[0].Unsqueeze(3).Add(x[1].Unsqueeze(1)).Max(2)
}

func subTransposed(_ *model, x []ops.Tensor) ops.Tensor { return x[0].Sub(x[1].SwapAxes(1, 2)) }

func matMulTransposed(_ *model, x []ops.Tensor) ops.Tensor { return x[0].Transpose().MatMul(x[1]) }

func stridedConv(m *model, x []ops.Tensor) ops.Tensor { return m.conv(x[0], 37, 5, 2, 1) }
