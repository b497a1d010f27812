/*
 * void *dlopen(const char *file, int flags): a jump, which keeps the caller's return address.
 * Both ucsd_choose_dlopen() and the function that it chooses get that address as a third argument.
 */
#include <cet.h>

        .text
        .globl  dlopen
        .type   dlopen, @function
dlopen:
        .cfi_startproc
        _CET_ENDBR
        movq    (%rsp), %rdx
        subq    $24, %rsp
        .cfi_adjust_cfa_offset 24
        movq    %rdi, (%rsp)
        movq    %rsi, 8(%rsp)
        call    ucsd_choose_dlopen
        movq    (%rsp), %rdi
        movq    8(%rsp), %rsi
        addq    $24, %rsp
        .cfi_adjust_cfa_offset -24
        movq    (%rsp), %rdx
        jmp     *%rax
        .cfi_endproc
        .size   dlopen, . - dlopen

        .section .note.GNU-stack, "", @progbits
