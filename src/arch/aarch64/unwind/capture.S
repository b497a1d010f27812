/* void ucsd_arch_capture_regs(ucsd_regs_t *regs): no system call, unlike getcontext(). */
#include "arch/aarch64/assembly.inc"

#define SLOT(dwarf_number) [x0, 8 * (dwarf_number)]

        .globl  ucsd_arch_capture_regs
        .hidden ucsd_arch_capture_regs
        .type   ucsd_arch_capture_regs, @function
ucsd_arch_capture_regs:
        .cfi_startproc
        LANDING_PAD
        stp     x19, x20, SLOT(19)
        stp     x21, x22, SLOT(21)
        stp     x23, x24, SLOT(23)
        stp     x25, x26, SLOT(25)
        stp     x27, x28, SLOT(27)
        str     x29, SLOT(29)
        mov     x1, sp
        stp     x1, x30, SLOT(31)
        mov     x1, 0x3ff80000          /* `known`: x19 to x29, ... */
        orr     x1, x1, 0x180000000     /* ... sp and pc */
        str     x1, SLOT(33)
        ret
        .cfi_endproc
        .size   ucsd_arch_capture_regs, . - ucsd_arch_capture_regs
