/* Each function dies of one cause, or only looks as if it did. The macro WAY names one. */
#include "faults/fault.h"

#include <assert.h>
#include <fcntl.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* NOLINTBEGIN(clang-analyzer-*) */

static volatile int zero;
static volatile double real;

void null_read(void)
{
    zero = nowhere[10];
}

void null_write(void)
{
    nowhere[2] = 1;
}

void far_pointer(void)
{
    *(volatile int *)0x12345678 = 1;
}

void wild_jump(void)
{
    ((void (*)(void))0x12345678)();
}

void protected_page(void)
{
    *(volatile char *)mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

void recurse(void)
{
    volatile char pad[512] = {1};

    if (pad[0]) {
        recurse();
    }
    pad[1] = 0;
}

static void *recurse_in_thread(void *arg)
{
    recurse();
    return arg;
}

void overflow_thread(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 20);
    pthread_create(&thread, &attributes, recurse_in_thread, NULL);
    pthread_join(thread, NULL);
}

void deep_null(void)
{
    static int depth;

    (++depth < 5000 ? deep_null : null_write)();
    zero = 0;
}

static char *map_file(const char *path, size_t size, size_t final_size, int is_unlinked)
{
    int fd = open(path, O_RDWR | O_CREAT, 0600);
    char *bytes = ftruncate(fd, (off_t)size) == 0
                      ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                      : MAP_FAILED;

    if (bytes == MAP_FAILED || ftruncate(fd, (off_t)final_size) != 0 ||
        (is_unlinked && (unlink(path) != 0 || close(fd) != 0))) {
        exit(CANNOT_SET_UP);
    }
    return bytes;
}

void fill_shm(void)
{
    memset(map_file("/dev/shm/segment", 8 << 20, 8 << 20, 1), 1, 8 << 20);
}

void truncate_in_shm(void)
{
    zero = map_file("/dev/shm/segment", 16384, 4096, 0)[8192] != 0;
}

void raised_bus(void)
{
    raise(SIGBUS);
}

/* No CPU since 2018 has XOP, and none of Intel's ever had. */
void foreign_instruction(void)
{
    __asm__ volatile("vprotd $1, %xmm0, %xmm0");
}

void trap(void)
{
    __builtin_trap();
}

void double_free(void)
{
    void *volatile block = malloc(32);

    free(block);
    free(block);
}

void free_of_rubbish(void)
{
    void *volatile rubbish = (void *)0x10000000;

    free(rubbish);
}

void plain_abort(void)
{
    abort();
}

void overrun(void)
{
    char small[8];

    __builtin___memset_chk(small, 1, 64 + zero, sizeof(small));
    zero = small[0] != 0;
}

void assertion(void)
{
    assert(zero > 7);
}

void divide(void)
{
    zero = getpid() / zero;
}

static void trap_on(int kind, double left, double right)
{
    feenableexcept(kind);
    real = right;
    real = left / real;
}

void fp_zero(void)
{
    trap_on(FE_DIVBYZERO, 1, 0);
}

void fp_invalid(void)
{
    trap_on(FE_INVALID, 0, 0);
}

void fp_overflow(void)
{
    trap_on(FE_OVERFLOW, 1e300, 1e-300);
}

void raised_fpe(void)
{
    raise(SIGFPE);
}

void raised_segv(void)
{
    raise(SIGSEGV);
}

/* NOLINTEND(clang-analyzer-*) */

int main(void)
{
#ifndef WAY
#define WAY null_read
#endif
    WAY();
    return 0;
}
