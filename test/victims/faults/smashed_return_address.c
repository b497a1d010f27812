/* A return address is overwritten with 0x4141414141414141. One caller is lost with it, but no more.
 *
 * @build gcc -O0 -g -fno-stack-protector $SRC -o case
 * @end SIGSEGV
 * @frames read_name run main
 * @stderr run .*\(guessed: scan\)
 */
static void read_name(void)
{
    long *frame = __builtin_frame_address(0);

    frame[0] = frame[1] = 0x4141414141414141;
} /* @frame read_name */

static void read_input(void)
{
    read_name();
}

static void run(void)
{
    read_input(); /* @frame run */
}

int main(void)
{
    run(); /* @frame main */
    return 0;
}
