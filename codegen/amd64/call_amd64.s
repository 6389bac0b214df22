#include "textflag.h"

// The generated code returns straight to Call's caller, and reads begin and end
// where that caller put them.
TEXT ·Call(SB), NOSPLIT|NOFRAME, $0-40
	MOVQ entry+0(FP), AX
	MOVQ params+8(FP), DI
	MOVQ scratch+16(FP), SI
	JMP  AX

TEXT ·cpuid(SB), NOSPLIT, $0-24
	MOVL leaf+0(FP), AX
	MOVL subleaf+4(FP), CX
	CPUID
	MOVL AX, a+8(FP)
	MOVL BX, b+12(FP)
	MOVL CX, c+16(FP)
	MOVL DX, d+20(FP)
	RET
