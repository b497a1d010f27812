/* An FDE that describes none of the function's pushes.
 *
 * @build gcc -O0 -g $SRC -o case
 * @end SIGSEGV
 * @frames ~add_limbs multiply main
 * @x86_64 absent guessed
 */
void add_limbs(const long *limbs);

#ifdef __aarch64__
__asm__(".text\n"
        "add_limbs: .globl add_limbs\n"
        "    .cfi_startproc\n"
        "    stp  x19, x20, [sp, -16]!\n"
        "    ldr  x19, [x0]\n"
        "    ldp  x19, x20, [sp], 16\n"
        "    ret\n"
        "    .cfi_endproc\n");
#else
__asm__(".text\n"
        "add_limbs: .globl add_limbs\n"
        "    .cfi_startproc\n"
        "    push %rbx\n"
        "    push %rbp\n"
        "    mov  (%rdi), %rbp\n"
        "    pop  %rbp\n"
        "    pop  %rbx\n"
        "    ret\n"
        "    .cfi_endproc\n");
#endif

static void multiply(void)
{
    add_limbs(0); /* @frame multiply */
}

int main(void)
{
    multiply(); /* @frame main */
    return 0;
}
