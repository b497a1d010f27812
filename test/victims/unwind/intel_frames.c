/*
 * Two habits of Intel's compilers on x86-64: a register that is saved at a rounded address, and
 * rules for vector registers. Prints how each frame was passed, and the caller's r12, which is 42.
 */
#include <ucs-debug/unwind.h>

#include <stdio.h>

/* Each calls its first argument, with 0 in r12. */
void rounded(void (*callee)(void));
void vector(void (*callee)(void));

/* This calls the second with the first, with 42 in r12 and the stack lower by the third. */
void call_with(void (*callee)(void), void (*frame)(void (*)(void)), long shift);

__asm__(".macro begin name\n"
        ".text; .globl \\name; .type \\name, @function\n"
        "\\name: .cfi_startproc\n"
        "    push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16\n"
        "    mov %rsp, %rbp; .cfi_def_cfa_register rbp\n"
        ".endm\n"
        ".macro end name\n"
        "    leave; .cfi_def_cfa rsp, 8\n"
        "    ret; .cfi_endproc; .size \\name, . - \\name\n"
        ".endm\n"

        "begin rounded\n"
        "    and $-32, %rsp; sub $32, %rsp; mov %r12, (%rsp)\n"
        /* r12 is at ((CFA - 16) & -32) - 32 */
        "    .cfi_escape 0x10, 12, 8, 0x40, 0x1c, 0x09, 0xe0, 0x1a, 0x09, 0xe0, 0x22\n"
        "    xor %r12, %r12; call *%rdi; mov (%rsp), %r12\n"
        "end rounded\n"

        "begin vector\n"
        "    sub $32, %rsp; mov %r12, -8(%rbp); .cfi_offset r12, -24\n"
        "    movups %xmm2, (%rsp); .cfi_offset xmm2, -48\n"
        "    xor %r12, %r12; call *%rdi; mov -8(%rbp), %r12\n"
        "end vector\n"

        "begin call_with\n"
        "    push %r12; .cfi_offset r12, -24\n"
        "    and $-32, %rsp; sub %rdx, %rsp; mov $42, %r12; call *%rsi; mov -8(%rbp), %r12\n"
        "end call_with\n");

static void look(void)
{
    ucsd_cursor_t cursor;
    uint64_t value = 0;

    ucsd_cursor_init_here(&cursor);
    ucsd_cursor_step(&cursor);
    ucsd_cursor_step(&cursor);
    ucsd_cursor_register(&cursor, UCSD_X86_64_R12, &value);
    printf(" %s %lu", ucsd_method_name(ucsd_cursor_method(&cursor)), value);
}

static void try_both_alignments(const char *name, void (*frame)(void (*)(void)))
{
    printf("%s", name);
    call_with(look, frame, 0);
    printf(",");
    call_with(look, frame, 16);
    printf("\n");
}

int main(void)
{
    try_both_alignments("rounded", rounded);
    try_both_alignments("vector", vector);
    return 0;
}
