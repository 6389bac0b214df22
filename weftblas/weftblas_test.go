package weftblas

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/testblas"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Their operands are small, so the suites would otherwise reach only gonum.
func TestGonumsSuites(t *testing.T) {
	impl := Implementation{eager: true}
	testblas.TestDgemm(t, impl)
	testblas.DsymmTest(t, impl)
	testblas.DsyrkTest(t, impl)
	testblas.Dsyr2kTest(t, impl)
	testblas.DtrmmTest(t, impl)
	testblas.DtrsmTest(t, impl)
}

func noise(n int) []float64 {
	r, values := rand.New(rand.NewPCG(1, uint64(n))), make([]float64, n)
	for i := range values {
		values[i] = r.Float64() - 0.5
	}
	return values
}

// Every call works on its own block of one matrix, and must leave what is around that alone.
func TestConcurrentCallsOnBlocks(t *testing.T) {
	const m, n, stride = 131, 70, 140
	a, b := noise(stride*stride), noise(stride*stride+1)
	for i := range stride {
		a[i*stride+i] += 8
	}
	var calls []func(impl blas.Float64, c []float64, ldc int)
	for _, ul := range []blas.Uplo{blas.Upper, blas.Lower} {
		for i, tr := range []blas.Transpose{blas.NoTrans, blas.Trans} {
			side := []blas.Side{blas.Left, blas.Right}[i]
			calls = append(calls,
				func(impl blas.Float64, c []float64, ldc int) {
					impl.Dgemm(tr, blas.Trans, m, n, 9, 2, a, stride, b, stride, float64(i), c, ldc)
				},
				func(impl blas.Float64, c []float64, ldc int) {
					impl.Dsymm(side, ul, m, n, 2, a, stride, b, stride, 3, c, ldc)
				},
				func(impl blas.Float64, c []float64, ldc int) {
					impl.Dsyr2k(ul, tr, m, 9, 2, a, stride, b, stride, 0, c, ldc)
				},
				func(impl blas.Float64, c []float64, ldc int) {
					impl.Dtrmm(side, ul, tr, blas.Unit, m, n, 2, a, stride, c, ldc)
				},
				func(impl blas.Float64, c []float64, ldc int) {
					impl.Dtrsm(side, ul, blas.Trans, blas.NonUnit, m, n, 2, a, stride, c, ldc)
				},
			)
		}
	}
	ldc := stride * len(calls)
	want, got := noise(m*ldc), noise(m*ldc)
	var group errgroup.Group
	for i, call := range calls {
		call(native, want[i*stride:], ldc)
		group.Go(func() error {
			call(Implementation{}, got[i*stride:], ldc)
			return nil
		})
	}
	require.NoError(t, group.Wait())
	require.True(t, floats.EqualApprox(want, got, 1e-12))
}

// The sizes are above those at which Weft takes over, and at which triangles are cut in two.
func TestSinglesAgreeWithGonum(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for trial := range 12 {
		m, n, k := 40+r.IntN(110), 40+r.IntN(110), 20+r.IntN(30)
		transposes, scales := []blas.Transpose{blas.NoTrans, blas.Trans, blas.ConjTrans}, []float32{0, 1, -0.5, 2}
		tA, tB, alpha, beta := pick(r, transposes...), pick(r, transposes...), scales[(trial+trial/4)%4], scales[trial%4]
		side, ul, diag := pick(r, blas.Left, blas.Right), pick(r, blas.Upper, blas.Lower), pick(r, blas.Unit, blas.NonUnit)
		square := func() (values []float32, stride int) { // which holds any operand, and whose triangles are well conditioned
			stride = max(m, n, k) + r.IntN(3)
			values = make([]float32, stride*stride)
			for i := range values {
				if values[i] = (r.Float32() - 0.5) / 8; i%(stride+1) == 0 {
					values[i]++
				}
			}
			return values, stride
		}
		a, lda := square()
		b, ldb := square()
		initial, ldc := square()
		for name, call := range map[string]func(impl blas.Float32, c []float32){
			"gemm":  func(impl blas.Float32, c []float32) { impl.Sgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) },
			"symm":  func(impl blas.Float32, c []float32) { impl.Ssymm(side, ul, m, n, alpha, a, lda, b, ldb, beta, c, ldc) },
			"syrk":  func(impl blas.Float32, c []float32) { impl.Ssyrk(ul, tA, n, k, alpha, a, lda, beta, c, ldc) },
			"syr2k": func(impl blas.Float32, c []float32) { impl.Ssyr2k(ul, tA, n, k, alpha, a, lda, b, ldb, beta, c, ldc) },
			"trmm":  func(impl blas.Float32, c []float32) { impl.Strmm(side, ul, tA, diag, m, n, alpha, a, lda, c, ldc) },
			"trsm":  func(impl blas.Float32, c []float32) { impl.Strsm(side, ul, tA, diag, m, n, alpha, a, lda, c, ldc) },
		} {
			want, got := slices.Clone(initial), slices.Clone(initial)
			call(native, want)
			call(Implementation{}, got)
			near := func(x, y float32) bool { return math.Abs(float64(x-y)) <= 1e-5 }
			assert.True(t, slices.EqualFunc(want, got, near), "%s in trial %d", name, trial)
		}
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func TestSinglesOverwriteNaN(t *testing.T) {
	nan := float32(math.NaN())
	c := []float32{nan, nan, nan, nan}
	Implementation{eager: true}.Ssyrk(blas.Lower, blas.NoTrans, 2, 2, 1, []float32{1, 2, 3, 4}, 2, 0, c, 2)
	assert.Equal(t, "[5 NaN 11 25]", fmt.Sprint(c))
}

func TestBadArgumentsPanicAsInGonum(t *testing.T) {
	const n = 64
	a, impl := noise(n*n), Implementation{}
	assert.PanicsWithValue(t, "blas: insufficient length of c", func() { impl.Dgemm(blas.NoTrans, blas.NoTrans, n, n, n, 1, a, n, a, n, 0, a[1:], n) })
	assert.PanicsWithValue(t, "blas: bad leading dimension of A", func() { impl.Dsyrk(blas.Upper, blas.NoTrans, n, n, 1, a, n-1, 0, a, n) })
	assert.PanicsWithValue(t, "blas: illegal side", func() { impl.Dtrsm(0, blas.Upper, blas.NoTrans, blas.Unit, n, n, 1, a, n, a, n) })
}

func BenchmarkMat(b *testing.B) {
	defer blas64.Use(blas64.Implementation())
	for _, n := range []int{10, 40, 200, 1000} {
		a := mat.NewDense(n, n, noise(n*n))
		var (
			c        mat.Dense
			s        mat.SymDense
			cholesky mat.Cholesky
			lu       mat.LU
		)
		s.SymOuterK(1, a)
		for _, job := range []struct {
			name string
			run  func()
		}{{"Mul", func() { c.Mul(a, a) }}, {"Cholesky", func() { cholesky.Factorize(&s) }}, {"LU", func() { lu.Factorize(a) }}} {
			for i, impl := range []blas.Float64{native, Implementation{}} {
				b.Run(fmt.Sprint(job.name, "/", n, "/", []string{"gonum", "weft"}[i]), func(b *testing.B) {
					blas64.Use(impl)
					job.run()
					for b.Loop() {
						job.run()
					}
				})
			}
		}
	}
}
