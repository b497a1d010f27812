/*
 * An exported jump for both names of each call in protocol/mpi_calls.def, through a pointer that
 * ucsd_mpi_bind() sets at the first call.
 *
 * The names have a version that is not their default. The loader still binds a program's calls to
 * them, but neither the linker nor dlsym() sees them, so nothing takes this library for an MPI.
 */
#include <cet.h>

.macro stub name
        .text
        .p2align 4
        .globl  ucsd_\name
        .type   ucsd_\name, @function
        .symver ucsd_\name, \name@UCSD_MPI
ucsd_\name:
        .cfi_startproc
        _CET_ENDBR
        jmp     *1f(%rip)
3:      _CET_ENDBR
        leaq    1f(%rip), %r11
        leaq    2f(%rip), %r10
        jmp     bind_and_call
        .cfi_endproc
        .size   ucsd_\name, . - ucsd_\name

        .section .rodata.str, "aMS", @progbits, 1
2:      .asciz  "\name"
        .data
        .p2align 3
1:      .quad   3b
.endm

        .text
        .globl  ucsd_mpi_stubs_start
        .hidden ucsd_mpi_stubs_start
ucsd_mpi_stubs_start:

#define CALL(name, ...) stub MPI_##name; stub PMPI_##name;
#include "protocol/mpi_calls.def"

        .text
        .globl  ucsd_mpi_stubs_end
        .hidden ucsd_mpi_stubs_end
ucsd_mpi_stubs_end:

/* At the first call. No MPI function that we wrap has floating-point or variable arguments. */
        .type   bind_and_call, @function
bind_and_call:
        .cfi_startproc
        .irp    register, rdi, rsi, rdx, rcx, r8, r9, rax
        pushq   %\register
        .cfi_adjust_cfa_offset 8
        .endr
        movq    %r11, %rdi
        movq    %r10, %rsi
        movq    56(%rsp), %rdx
        call    ucsd_mpi_bind
        movq    %rax, %r11
        .irp    register, rax, r9, r8, rcx, rdx, rsi, rdi
        popq    %\register
        .cfi_adjust_cfa_offset -8
        .endr
        jmp     *%r11
        .cfi_endproc
        .size   bind_and_call, . - bind_and_call

        .section .note.GNU-stack, "", @progbits
