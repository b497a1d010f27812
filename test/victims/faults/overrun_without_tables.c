/* A buffer overrun smashes a return address in optimized code that has no unwind tables.
 *
 * @build gcc -O2 -g -fno-asynchronous-unwind-tables -fno-stack-protector -U_FORTIFY_SOURCE $SRC -o case
 * @end SIGSEGV
 * @frames ~copy_name load main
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
