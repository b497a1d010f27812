/* Endless recursion that never repeats itself: the middle is left out.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @frames main
 * @stderr [0-9]{5,} frames not shown
 */
static unsigned search(unsigned state)
{
    state = state * 1103515245 + 12345;
    if (state & 0x10000) {
        return search(state) + 1;
    }
    return search(state ^ 1) + 2;
}

int main(void)
{
    return (int)search(1); /* @frame main */
}
