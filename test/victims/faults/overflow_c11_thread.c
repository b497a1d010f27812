/* Endless recursion on a thread from thrd_create.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @frames descend work
 */
#include <threads.h>

static int descend(int depth)
{
    volatile int kept = depth;
    return descend(depth + 1) + kept; /* @frame descend */
}

static int work(void *arg)
{
    return descend(arg != NULL); /* @frame work */
}

int main(void)
{
    thrd_t thread;

    return thrd_create(&thread, work, NULL) || thrd_join(thread, NULL);
}
