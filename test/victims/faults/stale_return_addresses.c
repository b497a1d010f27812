/* Code that defeats analysis, over a stack full of what earlier calls left there.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @frames ~opaque_kernel solve main
 * @stderr solve .*\(guessed: scan\)
 * @absent #[0-9]+ (warm_up|call_back)
 */
void opaque_kernel(long size, const int *data);

#ifdef __aarch64__
__asm__(".text\n"
        "opaque_kernel: .globl opaque_kernel\n"
        "    stp  x29, x30, [sp, -16]!\n"
        "    mov  x29, 0\n"
        "    mov  x30, 0\n"
        "    sub  sp, sp, x0\n"
        "    ldr  w2, [x1]\n"
        "    add  sp, sp, x0\n"
        "    ldp  x29, x30, [sp], 16\n"
        "    ret\n");
#else
__asm__(".text\n"
        "opaque_kernel: .globl opaque_kernel\n"
        "    push %rbp\n"
        "    xor  %ebp, %ebp\n"
        "    sub  %rdi, %rsp\n"
        "    mov  (%rsi), %eax\n"
        "    add  %rdi, %rsp\n"
        "    pop  %rbp\n"
        "    ret\n");
#endif

static void warm_up(int depth);
static void (*volatile indirect)(int) = warm_up;

static void call_back(int depth)
{
    indirect(depth);
}

static void warm_up(int depth)
{
    if (depth > 0) {
        call_back(depth - 1);
    }
}

static void solve(void)
{
    warm_up(6);
    opaque_kernel(1024, 0); /* @frame solve */
}

int main(void)
{
    solve(); /* @frame main */
    return 0;
}
