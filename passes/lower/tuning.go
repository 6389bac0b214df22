package lower

// Every tuned number of lowering. Work is counted as kernel.Work counts it: vector instructions, for each element.

// Storing and fusing.
const (
	maxStageSize   = 256  // Exprs, which bounds code size and every recursion over a stage
	maxCasesSize   = 8192 // likewise, for a stage that computes all the layers of a stack
	mostCases      = 96   // such layers
	maxDemands     = 32   // copies of one node's formula
	maxJoinedParts = 4    // a longer concat has its producers write slices of one buffer
	gatheredBlock  = 1024 // elements for each index, from which a reduction reads them in place
	sparseReads    = 64   // elements for each one that is read, past which dividing indices beats a copy

	trivialWork   = 2  // that costs no more than a load
	cheapWork     = 8  // that costs about as much as a store and a load
	storeWork     = 6  // of a stage that stores a strip
	sharingRows   = 8  // of a tile, which compute what a stencil reads of them once
	unpackingWork = 24 // that may turn packed constants into numbers wherever they are read

	harmlessReuse = 1.5   // evaluations of each element that count as one
	fewRepeats    = 4.5   // evaluations that a cheap formula over a buffer of its own size may take
	manyRepeats   = 24    // and that a window may take of a few steps over far smaller ones
	denseColumns  = 0.125 // reads of each element, from which transposing an operand beats gathering its columns

	// The bytes that a formula reads, over those of its result.
	farSmaller = 0.2  // as with a few channels that are mixed into many; a cast of bytes is a quarter
	smaller    = 0.75 // below which computing it again saves memory traffic
	larger     = 1.25 // above which storing it does
)

// Sorting networks.
const (
	fewRows    = 8   // from which a network, with a row in each lane, beats sorting each row
	mostSorted = 32  // elements in a row that is stored whole
	mostRanked = 128 // and in one of which only some places are read
	mostRanks  = 16  // of those places
)

// Peeling and layouts.
const (
	maxPieces    = 9   // of one stage: a volume and its six faces, and some to spare
	worthPeeling = 512 // elements; on fewer, masks cost less than more stages
	peeledTerms  = 16  // of a reduction, which repay storing a partial result
	mostPhases   = 4   // of one axis, that each get a stage
	manyChannels = 32  // that a window sums over, and results that share them, for which the channels go innermost
)

// Winograd's tiles. Work is for one vector.
const (
	pieceTaps      = 3 // of the pieces into which a longer window is cut
	mostPiecedTaps = 16
	mostTiledLoops = 9 // of a stage, so that its rows' digits are few enough for picks

	signalTransformWork = 6   // for each point
	resultTransformWork = 6   // likewise, with the store of the product
	weightTransformWork = 24  // likewise, if each run must do it
	fetchWork           = 4   // of a weight from beyond the core's caches
	transposeWork       = 12  // through memory
	tileWork            = 100 // that finds a tile's place

	sparseVectors = 8    // of columns, from which a direct sum can skip zeros
	sparseShare   = 0.66 // of its time that it then takes
	longSignal    = 256  // that the only window's symbolic length is taken to be

	leastTilingGain      = 1.1
	mostTransformedBytes = 8 << 20
)

// Splitting.
const (
	sharedWork  = 1 << 17 // that is worth sharing between threads, and so the work of one block
	longBlock   = 1 << 13 // terms in one partial result, at most
	shortBlock  = 1 << 8  // and at least, so that adding the partial results costs little
	rowBlock    = 64      // or at least, if the terms are rows; the prefetcher can follow so many
	cacheBlock  = 1 << 10 // terms whose part of each operand stays in cache
	boolBlock   = 1 << 18 // terms that any or all may leave early; each block starts anew
	longChain   = 1 << 17 // terms that are too many for one task
	fewResults  = 4       // that cannot keep several threads busy
	fewColumns  = 256     // likewise, when one vector holds several
	cachedBytes = 1 << 18 // of an operand that stays in a core's cache
	wideRow     = 2048    // bytes from one term to the next, past which the prefetcher loses track
	fewUses     = 32      // of each element, up to which a reduction waits for memory

	fewScans  = 8       // side by side, which fill one vector at most, and so make one task
	longScan  = 1 << 15 // terms that repay the further passes
	scanBlock = 1040    // terms; no power of two, or the blocks in a vector's lanes would share a set of the cache

	scatterBlock  = 1 << 14 // updated elements that repay a table
	fewestUpdates = 2       // for each place of a table, that repay clearing and reading two
	ampleUpdates  = 32      // and any number of them
	tablesRoom    = 1 << 20 // elements in all of a scatter's tables,
	fewTables     = 16      // unless they are no more than these

	longAxis = 20_011 // the estimate of a symbol where a variant splits its axis; it leaves a rest
)

// likelySizes are tried for each symbol, to see whether a variant would ever run.
var likelySizes = [...]int{1, 16, 200, 4096, 1 << 20}

// Grouping. A point is one iteration of a kernel's shared loops.
const (
	maxStages     = 12
	maxStepStages = 24      // in a loop, whose gradient adds a stage for each value that it stacks
	fewPoints     = 8       // that are too few to share out
	manyPoints    = 128     // that are enough for any register tile
	longPoint     = 1 << 18 // loop trips for one point that call for many
	manyTiles     = 64      // that keep a large processor busy
	narrowTile    = 16      // points in a register tile, at least
	wideTile      = 64      // and at most
	heavyTrips    = 1 << 24 // of a kernel that is worth many tasks
	denseTrips    = 48      // for each byte that passes between stages, past which its trip through memory is lost in the work
	dominant      = 0.9     // a stage's share of a kernel's trips, past which the other stages hardly matter
	mostHeld      = 2       // bytes that a kernel may keep alive until the commit, for each that it writes

	// Shares of a core's second-level cache.
	roomShare = 2   // what a task may fill
	stepRoom  = 1.5 // rooms that a loop's weights may fill
	nearShare = 64  // what stays in the first-level cache
)

// Strips. Rows and columns are the last two axes that are cut.
const (
	maxChainStages = 64  // a pad's margins among them
	mostChannels   = 16  // in a pixel, which are not cut
	mostPlanes     = 4   // likewise, outside the columns; and the channels that a stencil may mix
	mostStripTaps  = 256 // of a window, past which its operand's trip through memory is lost in the work
	mostRowOverlap = 32
	mostStripScale = 8 // places of an operand for each of the result

	mostTransposedColumns = 1 << 16 // of an operand whose columns are gathered, since a strip holds them all

	stripRows        = 16 // at least
	rowsPerOverlap   = 4  // so that a quarter more is computed, at most
	rowGrain         = 8
	stripColumns     = 64 // at least, and their grain
	mostStripColumns = 4096
	stripAlignment   = 64 // bytes, so that the rows of a strip are whole vectors
)

// Loops inside kernels. A stride is the steps that a task takes at one call.
const (
	briefStep     = 1 << 15 // work in a step that is worth sharing between threads
	stepBlock     = 1 << 11 // terms in a partial result of a reduction in a step
	strideWork    = 1 << 22 // of one tile in a stride
	tilePoints    = 32      // in a tile
	longStride    = 1 << 13
	flaggedStride = 256     // if a flag may end it early
	strideBytes   = 1 << 16 // of rows that a stride runs down, which the next tile should find in cache
	shortStride   = 8       // that pays, and whose rows the prefetcher can follow however wide they are
)
