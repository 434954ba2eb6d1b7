/* Exits after 2 * ROUNDS + 5 instructions. With no C library, nothing else runs at user level. */
#define ROUNDS 10000000

	.globl _start
_start:
	movz x1, #(ROUNDS & 0xffff)
	movk x1, #(ROUNDS >> 16), lsl #16
1:	subs x1, x1, #1
	b.ne 1b
	mov x0, #0
	mov x8, #93 /* exit */
	svc #0
