/*
 * An exported jump for both names of each call in protocol/mpi_calls.def, through a pointer that
 * ucsd_mpi_bind() sets at the first call.
 *
 * The names have a version that is not their default. The loader still binds a program's calls to
 * them, but neither the linker nor dlsym() sees them, so nothing takes this library for an MPI.
 */
#include "arch/aarch64/assembly.inc"

.macro stub name
        .text
        .p2align 4
        .globl  ucsd_\name
        .type   ucsd_\name, @function
        .symver ucsd_\name, \name@UCSD_MPI
ucsd_\name:
        .cfi_startproc
        LANDING_PAD
        adrp    x16, 1f
        add     x16, x16, :lo12:1f
        ldar    x17, [x16]              /* so that the layer is seen as the binding thread left it */
        br      x17
3:      LANDING_PAD
        adrp    x17, 2f
        add     x17, x17, :lo12:2f
        b       bind_and_call
        .cfi_endproc
        .size   ucsd_\name, . - ucsd_\name

        .section .rodata.str, "aMS", @progbits, 1
2:      .asciz  "\name"
        .data
        .p2align 3
1:      .quad   3b
.endm

        .globl  ucsd_mpi_stubs_start
        .hidden ucsd_mpi_stubs_start
ucsd_mpi_stubs_start:

#define CALL(name, ...) stub MPI_##name; stub PMPI_##name;
#include "protocol/mpi_calls.def"

        .text
        .globl  ucsd_mpi_stubs_end
        .hidden ucsd_mpi_stubs_end
ucsd_mpi_stubs_end:

/*
 * At the first call, with the pointer's address in x16 and the name in x17. No MPI function that we
 * wrap has floating-point or variable arguments.
 */
        .type   bind_and_call, @function
bind_and_call:
        .cfi_startproc
        mov     x9, x30
        enter   80
        stp     x0, x1, [sp, 16]
        stp     x2, x3, [sp, 32]
        stp     x4, x5, [sp, 48]
        stp     x6, x7, [sp, 64]
        mov     x0, x16
        mov     x1, x17
        mov     x2, x9
        bl      ucsd_mpi_bind
        mov     x16, x0
        ldp     x0, x1, [sp, 16]
        ldp     x2, x3, [sp, 32]
        ldp     x4, x5, [sp, 48]
        ldp     x6, x7, [sp, 64]
        leave   80
        br      x16
        .cfi_endproc
        .size   bind_and_call, . - bind_and_call
