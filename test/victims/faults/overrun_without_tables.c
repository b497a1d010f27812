/* A buffer overrun smashes a return address in optimized code that has no unwind tables.
 * On aarch64 it is the caller's, and the fault comes only after that one has returned.
 *
 * @build gcc -O2 -g -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-stack-protector -U_FORTIFY_SOURCE $SRC -o case
 * @x86_64 end SIGSEGV
 * @x86_64 frames ~copy_name load main
 * @aarch64 end SIGBUS or SIGSEGV
 * @aarch64 frames main
 * @aarch64 stderr which is not code
 */
#include <string.h>

static volatile int length = 64;
static volatile char last;

__attribute__((noinline)) static void copy_name(void)
{
    char name[32];

    memset(name, 'A', length);
    last = name[length % 32];
}

__attribute__((noinline)) static void parse(void)
{
    volatile char line[200] = "";

    copy_name();
    last = line[0];
}

__attribute__((noinline)) static void load(void)
{
    parse(); /* @frame load */
    last = 0;
}

int main(void)
{
    load(); /* @frame main */
    return 0;
}
