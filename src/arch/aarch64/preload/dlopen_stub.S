/*
 * void *dlopen(const char *file, int flags): a jump, which keeps the caller's return address.
 * Both ucsd_choose_dlopen() and the function that it chooses get that address as a third argument.
 */
#include "arch/aarch64/assembly.inc"

        .globl  dlopen
        .type   dlopen, @function
dlopen:
        .cfi_startproc
        LANDING_PAD
        mov     x2, x30
        enter   32
        stp     x0, x1, [sp, 16]
        bl      ucsd_choose_dlopen
        mov     x16, x0                 /* a function's landing pad takes jumps only from x16 or x17 */
        ldp     x0, x1, [sp, 16]
        leave   32
        mov     x2, x30
        br      x16
        .cfi_endproc
        .size   dlopen, . - dlopen
