// Package gopeers sets Weft beside the libraries that a Go program without cgo would use instead:
// GoMLX on its Go backend, and gonum. It is a module of its own, so that Weft does not depend on them.
//
//	go test -run '^$' -bench .
//
// BenchmarkPeers has six of BenchmarkBoard's cases. It checks each library's result against Weft's,
// and then reports the median run. Every library computes in float32, may use all of GOMAXPROCS,
// and has compiled and run once before the clock starts.
//
// GoMLX gets its fused Dense and Softmax, inputs that are already tensors, and each result's buffer
// back for the next run. GOMLX_BACKEND=go:packgemm chooses its experimental matrix product.
// Gonum runs the cases that are mostly matrix products: blas32.Gemm, with Go loops for the rest.
package gopeers
