/* A fault under generated code, first without a frame pointer and then with one.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @frames callback interpret main
 * @stderr guessed: frame-pointer
 * @stderr guessed: scan
 */
#include "fault.h"

#include <string.h>
#include <sys/mman.h>

typedef void generated_t(void *next, void *last);

static void callback(void)
{
    *nowhere = 1; /* @frame callback */
}

static void interpret(void)
{
#ifdef __aarch64__
    /* str x30, [sp, -16]!; blr x0; ldr x30, [sp], 16; ret */
    static const unsigned frameless[] = {0xf81f0ffe, 0xd63f0000, 0xf84107fe, 0xd65f03c0};
    /* stp x29, x30, [sp, -16]!; mov x29, sp; blr x1; ldp x29, x30, [sp], 16; ret */
    static const unsigned framed[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0};
#else
    /* push %rax; call *%rdi; pop %rax; ret */
    static const unsigned char frameless[] = {0x50, 0xff, 0xd7, 0x58, 0xc3};
    /* push %rbp; mov %rsp, %rbp; call *%rsi; pop %rbp; ret */
    static const unsigned char framed[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3};
#endif
    char *code =
        mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    memcpy(code, frameless, sizeof(frameless));
    memcpy(code + 64, framed, sizeof(framed));
    __builtin___clear_cache(code, code + 128);
    ((generated_t *)code)(code + 64, (void *)callback); /* @frame interpret */
}

int main(void)
{
    interpret(); /* @frame main */
    return 0;
}
