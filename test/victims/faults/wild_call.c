/* A call through a pointer to data.
 *
 * @build gcc -O2 -g $SRC -o case
 * @end SIGSEGV
 * @frames dispatch main
 * @stderr which is not code
 */
static char data[64];
static int (*volatile handler)(void) = (int (*)(void))data;

__attribute__((noinline)) static int dispatch(void)
{
    return handler() * 3; /* @frame dispatch */
}

int main(void)
{
    return dispatch() + 1; /* @frame main */
}
