/* void ucsd_arch_clear_trap_flags(void) */
#include <cet.h>

#define ALIGNMENT_CHECK 0x40000

        .text
        .globl  ucsd_arch_clear_trap_flags
        .hidden ucsd_arch_clear_trap_flags
        .type   ucsd_arch_clear_trap_flags, @function
ucsd_arch_clear_trap_flags:
        .cfi_startproc
        pushfq
        .cfi_adjust_cfa_offset 8
        andl    $~ALIGNMENT_CHECK, (%rsp)
        popfq
        .cfi_adjust_cfa_offset -8
        ret
        .cfi_endproc
        .size   ucsd_arch_clear_trap_flags, . - ucsd_arch_clear_trap_flags

        .section .note.GNU-stack, "", @progbits
