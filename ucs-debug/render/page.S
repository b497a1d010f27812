/* The page's style and script, as strings. */
.macro embed name, file
        .globl  \name
        .hidden \name
\name:  .incbin "\file"
        .byte   0
.endm

        .section .rodata
        embed   ucsd_page_style, render/page.css
        embed   ucsd_page_script, render/page.js

        .section .note.GNU-stack, "", @progbits
