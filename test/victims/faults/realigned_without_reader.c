/* The program unwinds itself, and has no libunwind for the expressions of a realigned frame.
 *
 * @build gcc -O2 -g $SRC -o case
 * @end SIGSEGV
 * @frames store align main
 * @absent guessed
 */
#include "fault.h"

__attribute__((noipa)) static void store(const char *fixed, const char *varying)
{
    *nowhere = fixed == varying; /* @frame store */
}

__attribute__((noipa)) static int align(int size)
{
    __attribute__((aligned(64))) char fixed[64] = "";
    char varying[size];

    varying[0] = 0;
    store(fixed, varying); /* @frame align */
    return varying[0];
}

int main(int argc, char **argv)
{
    (void)argv;
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    return align(argc) + 1; /* @frame main */
}
