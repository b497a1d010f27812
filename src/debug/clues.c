#include "debug/clues.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* A message may take many writes, but none comes this long after the one before it. */
#define PAUSE (2 * UCSD_SECOND)

/* In libstdc++'s ABI: std::cout's pointer to its buffer, and where that has pbase() and pptr(). */
#define COUT_BUFFER_OFFSET (30 * sizeof(void *))
#define PUT_AREA_OFFSET    (4 * sizeof(void *))

UCSD_THREAD_LOCAL ucsd_mishap_t ucsd_failed_allocation, ucsd_latest_throw;

static ucsd_clues_t clues;
static bool is_started;
static const FILE *first_stdout, *first_stderr; /* these are never freed, even when closed */
static uint64_t cout;
static const uint64_t *(*get_exception_globals)(void);

void ucsd_clues_start(void)
{
    first_stdout = dlsym(RTLD_DEFAULT, "_IO_2_1_stdout_");
    first_stderr = dlsym(RTLD_DEFAULT, "_IO_2_1_stderr_");
    cout = (uint64_t)dlsym(RTLD_DEFAULT, "_ZSt4cout");
    get_exception_globals = dlsym(RTLD_DEFAULT, "__cxa_get_globals");
    UCSD_STORE(is_started, true);
}

/* Each writer takes a range of its own, so threads and signal handlers need no lock. */
static void append(ucsd_tail_t *tail, const char *text, size_t size)
{
    uint64_t start = __atomic_fetch_add(&tail->length, size, __ATOMIC_RELAXED);
    ucsd_time_t now = ucsd_now();

    if (now - UCSD_LOAD(tail->written_at) > PAUSE) {
        UCSD_STORE(tail->latest_burst, start);
    }
    UCSD_STORE(tail->written_at, now);

    size_t kept = UCSD_MIN(size, sizeof(tail->text));
    size_t at = (start + size - kept) % sizeof(tail->text);
    size_t before_wrap = UCSD_MIN(kept, sizeof(tail->text) - at);
    memcpy(tail->text + at, text + size - kept, before_wrap);
    memcpy(tail->text, text + size - kept + before_wrap, kept - before_wrap);
}

void ucsd_clues_note_output(int fd, const void *text, size_t size)
{
    if ((fd == STDOUT_FILENO || fd == STDERR_FILENO) && size > 0 && UCSD_LOAD(is_started)) {
        append(fd == STDOUT_FILENO ? &clues.out : &clues.err, text, size);
    }
}

uint64_t ucsd_clues_address(void)
{
    return (uint64_t)&clues;
}

/* The pointers may be corrupt, or be changing in another thread. */
static void add_unflushed(ucsd_tail_t *tail, uint64_t start, uint64_t end)
{
    static char text[UCSD_TAIL_SIZE];
    size_t size = UCSD_MIN(end - start, sizeof(text));

    if (start != 0 && start < end && ucsd_read_own_memory(end - size, text, size)) {
        append(tail, text, size);
    }
}

static void add_unflushed_stdio(ucsd_tail_t *tail, const FILE *stream)
{
    if (stream != NULL) {
        add_unflushed(tail, (uint64_t)stream->_IO_write_base, (uint64_t)stream->_IO_write_ptr);
    }
}

/* It has a buffer of its own after sync_with_stdio(false). */
static void add_unflushed_cout(void)
{
    uint64_t buffer;
    uint64_t area[2];

    if (cout != 0 && ucsd_read_own_memory(cout + COUT_BUFFER_OFFSET, &buffer, sizeof(buffer)) &&
        ucsd_read_own_memory(buffer + PUT_AREA_OFFSET, area, sizeof(area))) {
        add_unflushed(&clues.out, area[0], area[1]);
    }
}

const ucsd_clues_t *ucsd_clues_gather(int error, bool may_allocate)
{
    if (!UCSD_LOAD(is_started)) {
        return NULL;
    }
    add_unflushed_stdio(&clues.out, first_stdout);
    add_unflushed_stdio(&clues.err, first_stderr);
    add_unflushed_cout();
    clues.time = ucsd_now();
    clues.error = error;
    clues.allocation = ucsd_failed_allocation;
    clues.thrown = ucsd_latest_throw;
    clues.caught = may_allocate && get_exception_globals != NULL ? *get_exception_globals() : 0;
    return &clues;
}
