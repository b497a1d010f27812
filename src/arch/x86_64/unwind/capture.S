/* void ucsd_arch_capture_regs(ucsd_regs_t *regs): no system call, unlike getcontext(). */
#include <cet.h>

#define SLOT(dwarf_number) (8 * (dwarf_number))(%rdi)

        .text
        .globl  ucsd_arch_capture_regs
        .hidden ucsd_arch_capture_regs
        .type   ucsd_arch_capture_regs, @function
ucsd_arch_capture_regs:
        .cfi_startproc
        movq    %rbx, SLOT(3)
        movq    %rbp, SLOT(6)
        leaq    8(%rsp), %rax
        movq    %rax, SLOT(7)
        movq    %r12, SLOT(12)
        movq    %r13, SLOT(13)
        movq    %r14, SLOT(14)
        movq    %r15, SLOT(15)
        movq    (%rsp), %rax
        movq    %rax, SLOT(16)
        movq    $0x1f0c8, SLOT(17)      /* `known`: the bits of the eight above */
        ret
        .cfi_endproc
        .size   ucsd_arch_capture_regs, . - ucsd_arch_capture_regs

        .section .note.GNU-stack, "", @progbits
