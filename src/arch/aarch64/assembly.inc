/*
 * For every assembly file of this port. Branch protection is written as hints, which older
 * assemblers accept and older processors ignore.
 */
#define LANDING_PAD hint 34             /* bti c */

/* A frame of this size, with the frame record at its bottom and the return address signed. */
.macro enter size
        hint    25                      /* paciasp, which is a landing pad too */
        .cfi_window_save
        stp     x29, x30, [sp, -\size]!
        .cfi_def_cfa_offset \size
        .cfi_offset x29, -\size
        .cfi_offset x30, 8 - \size
        mov     x29, sp
.endm

.macro leave size
        ldp     x29, x30, [sp], \size
        .cfi_restore x29
        .cfi_restore x30
        .cfi_def_cfa_offset 0
        hint    29                      /* autiasp */
        .cfi_window_save
.endm

/* The linker turns branch protection off for the whole library if one object lacks this note. */
        .section .note.gnu.property, "a"
        .p2align 3
        .long   4, 16, 5                /* two sizes, and NT_GNU_PROPERTY_TYPE_0 */
        .asciz  "GNU"
        .long   0xc0000000, 4, 3, 0     /* GNU_PROPERTY_AARCH64_FEATURE_1_AND: BTI and PAC */

        .section .note.GNU-stack, "", @progbits
        .text
        .p2align 2
