/* A kernel as BLAS writes them: no CFI, the frame pointer used for data, and a stack of its own.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @frames ~dgemm_kernel multiply main
 * @x86_64 absent guessed
 */
void dgemm_kernel(const double *matrix);

#ifdef __aarch64__
__asm__(".text\n"
        "dgemm_kernel: .globl dgemm_kernel\n"
        "    sub  sp, sp, 176\n"
        "    stp  x28, x29, [sp]\n"
        "    mov  x29, 12345\n"
        "    ldr  d0, [x0]\n"
        "    ldp  x28, x29, [sp]\n"
        "    add  sp, sp, 176\n"
        "    ret\n");
#else
__asm__(".text\n"
        "dgemm_kernel: .globl dgemm_kernel\n"
        "    sub  $64, %rsp\n"
        "    mov  %rbx, (%rsp)\n"
        "    mov  %rbp, 8(%rsp)\n"
        "    mov  %rsp, %rbx\n"
        "    sub  $4224, %rsp\n"
        "    and  $-4096, %rsp\n"
        "    mov  $12345, %rbp\n"
        "    movsd (%rdi), %xmm0\n"
        "    mov  %rbx, %rsp\n"
        "    mov  (%rsp), %rbx\n"
        "    mov  8(%rsp), %rbp\n"
        "    add  $64, %rsp\n"
        "    ret\n");
#endif

static void multiply(void)
{
    dgemm_kernel(0); /* @frame multiply */
}

int main(void)
{
    multiply(); /* @frame main */
    return 0;
}
