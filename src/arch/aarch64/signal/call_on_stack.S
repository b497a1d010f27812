/* void ucsd_arch_call_on_stack(void (*work)(void), void *stack_top) */
#include "arch/aarch64/assembly.inc"

        .globl  ucsd_arch_call_on_stack
        .hidden ucsd_arch_call_on_stack
        .type   ucsd_arch_call_on_stack, @function
ucsd_arch_call_on_stack:
        .cfi_startproc
        enter   16
        .cfi_def_cfa_register x29
        mov     sp, x1
        blr     x0
        mov     sp, x29
        .cfi_def_cfa_register sp
        leave   16
        ret
        .cfi_endproc
        .size   ucsd_arch_call_on_stack, . - ucsd_arch_call_on_stack
