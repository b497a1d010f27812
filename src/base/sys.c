#include "base/sys.h"

#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/uio.h>

#define NANOSECONDS_PER_TICK 1000000
#define DAY                  (UCSD_SECOND * 24 * 3600)

ucsd_time_t ucsd_now(void)
{
    struct timespec now = {0};

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * UCSD_SECOND + now.tv_nsec / NANOSECONDS_PER_TICK;
}

double ucsd_wall_time(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

ucsd_time_t ucsd_deadline(ucsd_time_t duration)
{
    ucsd_time_t deadline;

    return __builtin_add_overflow(ucsd_now(), duration, &deadline) ? UCSD_NEVER : deadline;
}

struct timespec ucsd_time_left(ucsd_time_t deadline)
{
    ucsd_time_t left = deadline - ucsd_now();

    left = left < 0 ? 0 : UCSD_MIN(left, DAY);
    return (struct timespec){left / UCSD_SECOND, left % UCSD_SECOND * NANOSECONDS_PER_TICK};
}

void ucsd_futex_wait(int *word, int value, ucsd_time_t deadline)
{
    struct timespec left = ucsd_time_left(deadline);

    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &left);
}

void ucsd_futex_wake(int *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static size_t transfer(long call, int fd, uintptr_t buffer, size_t size)
{
    size_t done = 0;

    while (done < size) {
        long count = syscall(call, fd, buffer + done, size - done);
        if (count > 0) {
            done += (size_t)count;
        } else if (count == 0 || errno != EINTR) {
            break;
        }
    }
    return done;
}

size_t ucsd_read_all(int fd, void *buffer, size_t size)
{
    return transfer(SYS_read, fd, (uintptr_t)buffer, size);
}

bool ucsd_write_all(int fd, const void *buffer, size_t size)
{
    return transfer(SYS_write, fd, (uintptr_t)buffer, size) == size;
}

/* getauxval() only reads what the kernel gave the process at its start. */
size_t ucsd_page_size(void)
{
    static size_t size;

    if (UCSD_LOAD(size) == 0) {
        UCSD_STORE(size, getauxval(AT_PAGESZ));
    }
    return UCSD_LOAD(size);
}

/* The kernel reads the new mask before it rejects the request, and no sandbox forbids this call. */
static bool is_readable_page(uint64_t page)
{
    return page != 0 && syscall(SYS_rt_sigprocmask, -1L, page, NULL, 8L) < 0 && errno == EINVAL;
}

/* For sandboxes that forbid process_vm_readv. */
static bool probe_and_copy(uint64_t address, void *buffer, size_t size)
{
    for (uint64_t page = ucsd_page_of(address); page < address + size; page += ucsd_page_size()) {
        if (!is_readable_page(page)) {
            return false;
        }
    }

    /* Another thread may unmap the pages now, so a plain copy is the last resort. */
    UCSD_AUTO(ucsd_fd_cleanup) int memory = ucsd_open("/proc/thread-self/mem");
    if (memory >= 0) {
        return ucsd_read_at(memory, address, buffer, size);
    }
    memcpy(buffer, (const void *)address, size);
    return true;
}

bool ucsd_read_own_memory(uint64_t address, void *buffer, size_t size)
{
    struct iovec local = {buffer, size};
    struct iovec remote = {(void *)address, size};

    long count = syscall(SYS_process_vm_readv, (long)ucsd_gettid(), &local, 1L, &remote, 1L, 0L);
    if (count >= 0 || errno == EFAULT) {
        return count == (long)size;
    }
    return probe_and_copy(address, buffer, size);
}

bool ucsd_read_own_string(uint64_t address, char *text, size_t size)
{
    size_t done = 0;

    /* Page by page, since the string may end just before one that is not there. */
    while (done < size - 1 && memchr(text, '\0', done) == NULL) {
        uint64_t at = address + done;
        size_t count = UCSD_MIN(size - 1 - done, ucsd_page_of(at) + ucsd_page_size() - at);

        if (!ucsd_read_own_memory(at, text + done, count)) {
            return false;
        }
        done += count;
    }
    text[done] = '\0';
    return true;
}

static void *map_anonymous(size_t size, long sharing)
{
    long address = syscall(SYS_mmap, NULL, size, (long)(PROT_READ | PROT_WRITE),
                           sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1L, 0L);

    return address == -1 ? NULL : (void *)address;
}

void *ucsd_pages_alloc(size_t size)
{
    return map_anonymous(size, MAP_PRIVATE);
}

void *ucsd_shared_pages_alloc(size_t size)
{
    return map_anonymous(size, MAP_SHARED);
}

void ucsd_pages_free(void *pages, size_t size)
{
    if (pages != NULL) {
        syscall(SYS_munmap, pages, size);
    }
}
