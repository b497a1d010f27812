/* The program has the CPU refuse unaligned accesses, and the kernel leaves that on for a handler.
 * aarch64 has no such switch, but always refuses an unaligned exclusive access.
 *
 * @build gcc -O0 -g $SRC -o case
 * @end SIGBUS
 * @frames main
 * @aarch64 absent not code
 */
#ifdef __aarch64__
#define LOAD_STRICTLY(address) __asm__ volatile("ldxr w0, [%0]" ::"r"(address) : "x0")
#else
#define LOAD_STRICTLY(address)                                                                     \
    __asm__ volatile("pushfq; orl $0x40000, (%%rsp); popfq; mov (%0), %%eax" ::"r"(address)        \
                     : "ea"                                                                        \
                       "x")
#endif

static char bytes[32] __attribute__((aligned(16)));

int main(void)
{
    LOAD_STRICTLY(bytes + 15); /* @frame main */
    return 0;
}
