/* A fault while the loader binds a function on its first call. With -DLIBRARY, the function. */
#include "../faults/fault.h"

#ifdef LIBRARY
static void (*choose(void))(void)
{
    *nowhere = 1; /* @frame choose */
    return abort;
}

void kernel(void) __attribute__((ifunc("choose")));
#else
void kernel(void);

static void solve(void)
{
    kernel(); /* @frame solve */
}

int main(void)
{
    solve(); /* @frame main */
    return 0;
}
#endif
