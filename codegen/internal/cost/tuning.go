package cost

import "github.com/weft-tensor/weft/internal/exe"

// These numbers were fitted by timing. Those that belong to a processor are in package machine.

// The model of a loop body, in cycles unless a comment says otherwise.
const (
	latencySlack    = 1   // added to a processor's, since no order of instructions is perfect
	loadSlack       = 1.2 // no core keeps up its peak of loads beside other work
	loopOverhead    = 1.5
	loopEntry       = 4
	foldCycles      = 10 // to combine the lanes of one vector
	maskCycles      = 1.5
	indexWork       = 3 // instructions that make an index a vector
	farJumpCycles   = 2
	nearJumpLines   = 4 // between the runs of a stream, that cost next to nothing
	mostStreams     = 4 // rows of one operand that the hardware prefetches well
	boundaryVectors = 4 // that cost as much as the two masked boundaries of a peeled loop
	missCycles      = 24
	cachedBytes     = 1 << 20 // of a table that lookups do not miss in
	streamedBytes   = 24      // that a core reads in each cycle from beyond its own caches
	gatheredRun     = 4096    // bytes for each index, from which a gather streams
	coldFactor      = 4       // by which weights from memory are slower still
)

// Which tiles are tried.
const (
	MostCopies  = 200         // of the reduction's step in a loop body that takes a short loop whole
	UsualCopies = 48          // and in one that takes a part of a long loop
	LongestBody = 256         // instructions, if there is no reduction
	MostRows    = mostStreams // of a tile whose rows share no operand
	LongRow     = 8           // vectors in a row that can fill a tile by itself
	LongRun     = 64          // elements in a row that is worth keeping consecutive

	singleRowWeight = 4    // runs on one row that count as much as one at the estimated size
	crosswiseLoss   = 1.05 // breaks the tie between the two sides of an image of any size
)

// Packing.
const (
	leastReuse       = 4   // reads of each element that pay for packing a strided operand
	leastStreamReuse = 48  // and one whose vectors are whole already, or that is read an element at a time
	leastMissedTerms = 128 // of a reduction whose operand could outgrow the cache
	packStart        = 200 // cycles
	packStrided      = 12  // cycles for each vector
	packWhole        = 5

	SmallTable = 1024 // bytes of a table that is better kept twice, since lookups in a packed one are slower
)

// Unpacking compressed weights.
const (
	RowsInRegisters  = 6       // up to which each tile unpacks them for itself
	RowsWidened      = 12      // or only widens them
	RowsPerUnpacking = 512     // that a task takes
	UnpackedColumns  = 48      // and columns, if the cache holds them
	MostUnpacked     = 1 << 22 // weights that may be unpacked whole, where tasks cannot have rows enough
)

// Sparse sums.
const (
	density        = 0.5  // the share of a rectified value's elements that is not zero
	markedTermWork = 4    // instructions that find a marked term and load its factor
	markWork       = 4    // that mark a vector of the factor
	densityLoss    = 1.25 // for a layout in which the next layer could not skip zeros

	SparseTermsPerLane = 8 // that repay storing the results in a pass of their own

	SparseVectors = 8       // that hide the latency of an addition
	SparseBlock   = 32      // terms that repay a visit to the totals
	FewestRows    = 16      // that repay fetching a block of weights
	AmpleRows     = 128     // beyond which a task gains nothing
	LeastMarked   = 1.0 / 8 // of a buffer, that a sum must read to repay marking all of it
	SymbolicSide  = 8       // that a side of an image of any size is taken to have
)

// What a task of Winograd's takes.
const (
	PatchesPerTask = 12  // that repay fetching the weights; the transforms of more would crowd the caches
	PatchColumns   = 128 // that repay transforming the signal
)

// A task must be long enough to hide the cost of starting it. Beyond that, short
// tasks lose nothing, because a thread takes consecutive ones.
const (
	TaskCycles       = 4096
	StagedTaskCycles = 1024 // stages pass their tiles through the nearest cache
	ShortestTask     = 256  // cycles
	TasksToBalance   = 16   // into which even a small kernel is cut
	RowsPerPanel     = 24   // that a staged task takes, so that a panel is fetched once for several tiles
	ColumnsPerTask   = 128  // so that its other stages walk runs that the hardware can prefetch
	PeeledShare      = 32   // of a peeled loop, whose boundaries leave a share's last tile short
	TasksPerThread   = 8    // beyond which none are made smaller
	SubdivisionGain  = 0.9  // the part of the time that smaller tasks must get under
	taskEntry        = 64   // cycles
)

// Variants.
const (
	LongLoop   = 1024    // that a symbolic loop is expected to be, in the variant for large sizes
	FewRows    = 16      // of a product, up to which a large operand is read in place
	ShortRow   = 32      // elements of a reduction's row, up to which vectors may run across the rows
	BriefTrips = 1 << 17 // of a row that takes only a few microseconds
)

// Prefetching.
const (
	LinesInFlight   = 32 // by which a stream is fetched ahead
	PrefetchRows    = 24 // of a symbolic loop, over which a panel is fetched
	HardwareStreams = 16 // that a core follows by itself
	BusyRows        = 4  // a tile with fewer is waiting for memory as it is
)

// A long float sum adds its terms in blocks, and the blocks' totals with
// compensation, so that its error does not grow with its length. Where operands
// are reused the arithmetic is the bottleneck: a few short blocks are then added
// plainly, and if there may be many they are long.
const (
	SumBlock       = 32
	ShortSumBlock  = 256
	LongSumBlock   = 1024
	MostPlainTerms = 64 * ShortSumBlock
)

// Sorting.
const (
	LongSort    = 1 << 15      // elements in a row that repay sorting it on several threads
	FewSorts    = 32           // rows that are too few to share out
	SortRuns    = exe.MostRuns // into which such a row is cut, a power of two
	MergeCycles = 2            // for each element
)

// ScatterWeight is what a split scatter's work counts for beside that of its indices, which take whole vectors.
const ScatterWeight = 16

// Collecting.
const (
	KeptVectors     = 4  // that a tile compresses
	RankedRows      = 64 // that a task takes through each tile of what they rank, while that is in cache
	RankedTerms     = 64 // of a product, that repay gathering the last entries of a vector of rows
	InsertsPerEntry = 4  // of a list, after its first tile
	InsertCycles    = 16 // for each vector of the list
)

// Stopping.
const (
	StretchCycles = 1 << 17 // between two reads of the stop word
	StoppedCycles = 256     // of a loop whose stretches are empty, with the code around it
	SortStretch   = 1 << 10 // trips
)

// WarmWeights is how many second-level caches of weights a loop finds in the last cache at each step.
const WarmWeights = 8

// Loops inside kernels.
const (
	CarriedVectors = 8    // in a tile, at most; they hide the latency of a step
	StepRegisters  = 1    // that each vector takes beside what it carries
	InRegisters    = 0.5  // the share of a stage's cycles that is left without its loads and stores
	LightStep      = 64   // instructions for each stacked element, below which a step waits for memory
	ColumnBytes    = 2048 // of each row, that one core should write
	RowsAhead      = 16   // steps by which the rows that a step looks up in are fetched early
	FetchedRow     = 512  // bytes of such a row, at most
)
