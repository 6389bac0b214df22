// Package bench holds Weft's benchmarks, all written with the public API.
//
//	go test -run '^$' -bench 'Board/softmax$' ./bench
//
// Each reports the median run. A script beside a benchmark sets it against other libraries.
//
//	Board         workloads from single kernels to whole models; the module in gopeers has some in GoMLX and gonum
//	Compile       compiling those workloads
//	Loops         those workloads as plain Go loops on one thread
//	Symbolic      those and others, compiled for any size, against constant sizes
//	Jobs          whole numerical programs, with loops and sizes from data
//	Ops           each family of ops in each dtype (numpy_ops.py)
//	Train         training steps (train_peers.py)
//	Pipelines     image and signal processing (pipelines.py)
//	QuantLinear   layers in each format of weights
//
// BenchmarkLookups, RowUpdate, EmbeddingStep, Sparse and GroupBy measure work that goes by indices.
// BenchmarkCallers, CollectionPause, Cancellation, Strided, NewSize and Scale measure the
// runtime inside a server and at its limits, as the TestSoak tests do over a long time.
//
// TestInnerLoopsNearThePeak estimates the products' inner loops on other processors, if llvm-mca-19 is installed.
//
// Environment variables adjust them:
//
//	WEFT_PROFILE=1        also prints each program, and the time of each of its kernels
//	WEFT_BOARD_CASE=dir   takes a workload's inputs from x0.f32, x1.f32, ... and its weights from w0.f32, ...,
//	                      and writes its result to y.f32, all as raw little-endian float32; a job has inputs.npz and y.npy
//	WEFT_HEAVY=1          also tests the loops and the symbolic programs of the largest workloads, and of the whole sweep
//	WEFT_OPS=regexp       keeps the rows of BenchmarkOps whose family/dtype/size matches
//	WEFT_SOAK=10m         turns on the TestSoak tests, which need Linux, and says how long the server is loaded
package bench
