/* A return address is overwritten with 0x4141414141414141. One caller is lost with it, but no more.
 * x86-64 faults at the return, and aarch64 only at the address, which is not aligned.
 * That is SIGBUS by the architecture, and SIGSEGV under qemu 7.
 *
 * @build gcc -O0 -g -fno-stack-protector $SRC -o case
 * @x86_64 end SIGSEGV
 * @x86_64 frames read_name run main
 * @aarch64 end SIGBUS or SIGSEGV
 * @aarch64 frames run main
 * @aarch64 stderr which is not code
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
