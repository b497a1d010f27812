/*
 * The faulting instruction directly follows a call, so its address looks like a return address.
 * With an argument it prints glibc's trace in place of faulting.
 */
#include <execinfo.h>

static int *volatile cell;

__attribute__((noinline)) int *find_cell(int prints)
{
    static int spare;
    void *frames[16];

    if (prints) {
        int count = backtrace(frames, 16); /* @frame find_cell */
        backtrace_symbols_fd(frames, count, 2);
        cell = &spare;
    }
    return cell;
}

__attribute__((noinline)) static void store(int prints)
{
    int *found = find_cell(prints); /* @frame call */

    *found = 1; /* @frame store */
}

int main(int argc, char **argv)
{
    store(argc > 1); /* @frame main */
    return 0;
}
