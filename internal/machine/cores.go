package machine

const (
	kib = 1 << 10
	mib = 1 << 20
)

// The cores that are described. Only Zen 3 and Zen 5 have been timed. Streaming stores are left to AMD's.
// Zen 4's cost for a broadcast is that of LLVM's model.
var (
	zen3 = Core{
		Name: "Zen 3", Pipes: 2, PipeBytes: 32, Latency: 4, LoadPorts: 2, LoadBytes: 64, RefillBytes: 28,
		L1: 32 * kib, L2: 512 * kib, Ways: 8, Line: 64, Page: 4 * kib, StreamFrom: 32 * mib,
	}
	zen4 = Core{
		Name: "Zen 4", Pipes: 2, PipeBytes: 32, Latency: 4, Broadcasts: 1, LoadPorts: 2, LoadBytes: 64, RefillBytes: 28,
		L1: 32 * kib, L2: 1 * mib, Ways: 8, Line: 64, Page: 4 * kib, StreamFrom: 32 * mib,
	}
	zen5 = Core{
		Name: "Zen 5", Pipes: 2, PipeBytes: 64, Latency: 4, LoadPorts: 2, LoadBytes: 128, RefillBytes: 56,
		L1: 48 * kib, L2: 1 * mib, Ways: 12, Line: 64, Page: 4 * kib, StreamFrom: 32 * mib, SlowGathers: true,
	}
	iceLake = Core{
		Name: "Ice Lake", Pipes: 2, PipeBytes: 64, Latency: 4, LoadPorts: 2, LoadBytes: 128, RefillBytes: 42,
		L1: 48 * kib, L2: 1280 * kib, Ways: 12, Line: 64, Page: 4 * kib,
	}
	sapphireRapids = Core{
		Name: "Sapphire Rapids", Pipes: 2, PipeBytes: 64, Latency: 4, LoadPorts: 3, LoadBytes: 128, RefillBytes: 42,
		L1: 48 * kib, L2: 2 * mib, Ways: 12, Line: 64, Page: 4 * kib,
	}
	neoverseN1 = Core{
		Name: "Neoverse N1", Pipes: 2, PipeBytes: 16, Latency: 4, LoadPorts: 2, LoadBytes: 32, RefillBytes: 16,
		L1: 64 * kib, L2: 1 * mib, Ways: 4, Line: 64, Page: 4 * kib,
	}
	neoverseV2 = Core{
		Name: "Neoverse V2", Pipes: 4, PipeBytes: 16, Latency: 4, LoadPorts: 3, LoadBytes: 48, RefillBytes: 28,
		L1: 64 * kib, L2: 1 * mib, Ways: 4, Line: 64, Page: 4 * kib,
	}
	appleM = Core{ // four or more cores share one second-level cache
		Name: "Apple M", Pipes: 4, PipeBytes: 16, Latency: 4, LoadPorts: 3, LoadBytes: 48, RefillBytes: 24,
		L1: 128 * kib, L2: 3 * mib, Ways: 8, Line: 128, Page: 16 * kib,
	}

	// generic stands for any other, and for the interpreter: two pipes as wide as a vector, and modest caches.
	generic = Core{
		Name: "generic", Pipes: 2, PipeBytes: 256, Latency: 4, LoadPorts: 2, LoadBytes: 512, RefillBytes: 28,
		L1: 32 * kib, L2: 512 * kib, Ways: 8, Line: 64, Page: 4 * kib,
	}
)

// The described processors, each with its best instruction set and two threads.
var (
	Zen3           = Machine{AVX2, zen3, 2}
	Zen4           = Machine{AVX512.With(MixedDot), zen4, 2}
	Zen5           = Machine{AVX512.With(MixedDot), zen5, 2}
	IceLake        = Machine{AVX512.With(MixedDot), iceLake, 2}
	SapphireRapids = Machine{AVX512.With(MixedDot), sapphireRapids, 2}
	NeoverseN1     = Machine{NEON.With(SignedDot), neoverseN1, 2}
	NeoverseV2     = Machine{NEON.With(MixedDot), neoverseV2, 2}
	AppleM         = Machine{NEON.With(SignedDot), appleM, 2}
)
