/* The program has the CPU refuse unaligned accesses, and the kernel leaves that on for a handler.
 *
 * @build gcc -O0 -g $SRC -o case
 * @end SIGBUS
 * @frames main
 */
static long words[2];

int main(void)
{
    __asm__ volatile("pushfq; orl $0x40000, (%rsp); popfq");
    return *(volatile int *)((char *)words + 1); /* @frame main */
}
