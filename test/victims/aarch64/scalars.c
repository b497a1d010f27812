/* The kinds of value that differ from x86-64's, in vector registers if this is optimized. */
#include "../faults/fault.h"

__attribute__((noinline)) void mix(long double precise, double flux, float ratio, char letter)
{
    *nowhere = letter;
    *nowhere = (int)(precise + flux + ratio);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        int *volatile tagged = (int *)0x4100004141414140;

        return *tagged;
    }
    mix(argc + 1e-30L, 0.25 * argc, 1.5f * (float)argc, (char)(199 + argc));
    return 0;
}
