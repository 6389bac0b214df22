package runtime

import (
	"fmt"
	"strings"
	"time"

	"github.com/weft-tensor/weft/internal/exe"
	"github.com/weft-tensor/weft/internal/memory"
	"github.com/weft-tensor/weft/runtime/internal/tuned"
	"github.com/weft-tensor/weft/shape"
)

// When a kernel is worth a remark.
const (
	notableCycles = 10 * tuned.Microsecond // estimated, for one call
	notableTime   = 10 * time.Microsecond  // measured, for all its calls
	fewLanes      = 0.6                    // of those that it could use
	farFromLimit  = 0.25
	briefCall     = 300 * time.Nanosecond // of which starting it is a good part
	manyCalls     = 100
)

// A sizer gives a size its value, if it has one yet.
type sizer func(shape.Dim) (int, bool)

// remarks says what keeps a kernel's code from the machine's limit, as far as the sizes are known.
func (p *Program) remarks(k *exe.Kernel, d exe.Description, size sizer, threads int) (remarks []string) {
	length, known := size(d.VectorLength)
	switch vectors := (length + d.Lanes - 1) / max(d.Lanes, 1); {
	case d.Lanes == 0 || !known || length == 0:
	case d.VectorLength.Is(1):
		remarks = append(remarks, "uses one lane of each vector, because its heaviest loop takes its elements one at a time")
	case float64(length) < fewLanes*float64(vectors*d.Lanes):
		remarks = append(remarks, fmt.Sprintf("uses %d of %d lanes, because its vectors run along a loop of %d", length, vectors*d.Lanes, length))
	}
	if d.Lanes > 0 && d.Lanes < p.core.Lanes && !d.VectorLength.Is(1) && !d.Operations.Is(0) {
		remarks = append(remarks, fmt.Sprintf("has %d lanes in place of %d, because it computes in 64 bits", d.Lanes, p.core.Lanes))
	}
	if len(d.Scattered) > 0 {
		remarks = append(remarks, fmt.Sprintf("reaches %s a lane at a time, because the elements of a vector lie apart", strings.Join(d.Scattered, " and ")))
	}
	if len(d.Shuffled) > 0 {
		remarks = append(remarks, fmt.Sprintf("shuffles %s in registers, because its vectors do not run along the innermost axis", strings.Join(d.Shuffled, " and ")))
	}
	if tasks, known := size(k.Tasks); known && tasks == 1 && threads > 1 {
		remarks = append(remarks, "runs on one thread, because it has only one task to share out")
	}
	return remarks
}

// listedRemarks leaves out those on kernels that are too brief to matter at any size.
func (p *Program) listedRemarks(k *exe.Kernel, d exe.Description) []string {
	if _, most := k.Cycles.Range(); most < notableCycles {
		return nil
	}
	return p.remarks(k, d, shape.Dim.Int, p.options.Threads)
}

// timedRemarks says what a kernel's time shows, given the bytes of weights that each call reads.
func (k *KernelProfile) timedRemarks(weights int) (remarks []string) {
	if each := k.Time / time.Duration(k.Calls); k.Calls >= manyCalls && each < briefCall {
		return []string{fmt.Sprintf("is started %d times for %v each, so a loop's steps are too small", k.Calls, each)}
	}
	if k.MemoryTime > k.ArithmeticTime && weights*k.Calls > k.Bytes/2 {
		remarks = append(remarks, fmt.Sprintf("reads %s of weights in each call, for too few rows to keep its arithmetic busy", memory.Format(weights)))
	}
	if k.OfLimit() < farFromLimit && k.Kind != "sort" {
		remarks = append(remarks, fmt.Sprintf("is far from both limits: %.1f%% of arithmetic's, and %.1f%% of memory's", percent(k.ArithmeticTime, k.Time), percent(k.MemoryTime, k.Time)))
	}
	return remarks
}
