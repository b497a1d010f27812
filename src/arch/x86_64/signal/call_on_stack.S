/* void ucsd_arch_call_on_stack(void (*work)(void), void *stack_top) */
#include <cet.h>

        .text
        .globl  ucsd_arch_call_on_stack
        .hidden ucsd_arch_call_on_stack
        .type   ucsd_arch_call_on_stack, @function
ucsd_arch_call_on_stack:
        .cfi_startproc
        pushq   %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset %rbp, -16
        movq    %rsp, %rbp
        .cfi_def_cfa_register %rbp
        movq    %rsi, %rsp
        call    *%rdi
        leave
        .cfi_def_cfa %rsp, 8
        ret
        .cfi_endproc
        .size   ucsd_arch_call_on_stack, . - ucsd_arch_call_on_stack

        .section .note.GNU-stack, "", @progbits
