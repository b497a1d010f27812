/* The small program that crashes. It does so inside libc, whose debug information is the cost. */
#include <string.h>

static const char *volatile name;

__attribute__((noinline)) static int measure(void)
{
    return (int)strlen(name) + 1;
}

int main(void)
{
    return measure() + 1;
}
