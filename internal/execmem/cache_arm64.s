//go:build unix

#include "textflag.h"

// macOS does not let a program read the size of a cache line, so the step is the
// least that the architecture allows. Apple's own routine waits after every 20 lines.
#define LINE 16
#define BATCH (16*LINE)

TEXT ·synchronise(SB), NOSPLIT|NOFRAME, $0-24
	MOVD code_base+0(FP), R0
	MOVD code_len+8(FP), R1
	ADD  R0, R1

clean:
	DC   CVAU, R0
	ADD  $LINE, R0
	TST  $(BATCH-1), R0
	BNE  clean
	DSB  $11 // ISH
	SUB  $BATCH, R0

invalidate:
	WORD $0xd50b7520 // IC IVAU, R0
	ADD  $LINE, R0
	TST  $(BATCH-1), R0
	BNE  invalidate
	DSB  $11
	CMP  R1, R0
	BLO  clean
	ISB  $15
	RET
