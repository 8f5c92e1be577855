#include "textflag.h"

// func indexed(base unsafe.Pointer, width uintptr, rows *int32, n int)
TEXT ·indexed(SB), NOSPLIT, $0-32
	MOVQ base+0(FP), AX
	MOVQ width+8(FP), BX
	MOVQ rows+16(FP), SI
	MOVQ n+24(FP), CX

next:
	MOVLQSX    (SI), DX
	IMULQ      BX, DX
	PREFETCHT0 (AX)(DX*1)
	ADDQ       $4, SI
	DECQ       CX
	JNZ        next
	RET

// func listed(addresses *uintptr, n int)
TEXT ·listed(SB), NOSPLIT, $0-16
	MOVQ addresses+0(FP), SI
	MOVQ n+8(FP), CX

next:
	MOVQ       (SI), DX
	PREFETCHT0 (DX)
	ADDQ       $8, SI
	DECQ       CX
	JNZ        next
	RET
