#include "capture/probes/lock_holder.h"

#include "base/tasks.h"
#include "base/text.h"
#include "capture/probes/blocked_call.h"
#include "capture/processes.h"
#include "remote/os.h"
#include "util/files.h"

#include <linux/futex.h>
#include <pthread.h>

#define CONTENDED 2 /* the value of a plain mutex that has waiters */
#define TID_MAX   (1 << 22)
#define SMALL_MAX 1024 /* for a mutex's kind, its depth and its users */

/* Every lock of glibc's is a futex, and only a mutex has all of these after it. */
static bool looks_like_mutex(const pthread_mutex_t *mutex, const ucsd_syscall_t *call)
{
    int command = (int)call->args[1] & FUTEX_CMD_MASK;
    bool is_plain = mutex->__data.__lock == CONTENDED && (int)call->args[2] == CONTENDED &&
                    (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET);
    bool names_owner = (mutex->__data.__lock & FUTEX_TID_MASK) == mutex->__data.__owner;

    return (is_plain || names_owner) && mutex->__data.__owner > 0 &&
           mutex->__data.__owner < TID_MAX && mutex->__data.__nusers > 0 &&
           mutex->__data.__nusers < SMALL_MAX && mutex->__data.__count < SMALL_MAX &&
           (unsigned)mutex->__data.__kind < SMALL_MAX;
}

/* In a container, a thread knows itself by another number than we do. */
static pid_t own_number_of(pid_t tid)
{
    char numbers[128];

    ucsd_linux_status(tid, "NSpid:", numbers, sizeof(numbers));

    const char *last = strrchr(numbers, '\t');
    return last != NULL ? (pid_t)strtol(last, NULL, 10) : tid;
}

typedef struct {
    pid_t own_number;
    pid_t found;
} search_t;

static void compare_number(pid_t tid, void *arg)
{
    search_t *search = arg;

    if (own_number_of(tid) == search->own_number) {
        search->found = tid;
    }
}

ucsd_mutex_holder_t ucsd_find_mutex_holder(pid_t tid, const ucsd_syscall_t *call)
{
    pthread_mutex_t mutex;

    if (!ucsd_read_memory_of(tid, call->args[0], &mutex, sizeof(mutex)) ||
        !looks_like_mutex(&mutex, call)) {
        return (ucsd_mutex_holder_t){0};
    }

    search_t search = {.own_number = mutex.__data.__owner};
    ucsd_for_each_task(tid, compare_number, &search);

    ucsd_mutex_holder_t holder = {.is_mutex = true, .thread = search.found};
    if (search.found == 0 && (call->args[1] & FUTEX_PRIVATE_FLAG) != 0) {
        holder.has_ended = true;
    } else if (search.found == 0 && own_number_of(tid) == tid) {
        holder.has_ended = ucsd_process_state(search.own_number, NULL) == 0;
        holder.stranger = holder.has_ended ? 0 : search.own_number;
    }
    return holder;
}

/* The columns of /proc/locks, after the number of the lock and a waiter's arrow. */
enum {
    PID = 3,
    FILE_ID,
    COLUMN_COUNT
};

/* The kernel lists each lock, and under it those who wait for it. An open file's has no pid. */
pid_t ucsd_find_file_lock_holder(pid_t tid, int fd, ucsd_arena_t *arena)
{
    const char *info = ucsd_file_text(arena, ucsd_strf(arena, "/proc/%d/fdinfo/%d", tid, fd));
    const char *inode = strstr(info ?: "", "\nino:\t");
    const char *ending =
        inode != NULL ? ucsd_strf(arena, ":%lu", strtoul(inode + strlen("\nino:\t"), NULL, 10))
                      : "";
    ucsd_list_t lines = ucsd_list_split(ucsd_file_text(arena, "/proc/locks") ?: "", arena, "\n");
    pid_t holder = 0;
    char process[32];

    ucsd_linux_status(tid, "Tgid:", process, sizeof(process));
    UCSD_FOR_EACH (const char, line, &lines) {
        const char *arrow = strstr(line, "->");
        ucsd_list_t columns = ucsd_list_split(
            arrow != NULL ? arrow + strlen("->") : line + strcspn(line, " "), arena, " ");

        if (columns.count < COLUMN_COUNT) {
            continue;
        }
        if (arrow == NULL) {
            holder = (pid_t)strtol(columns.items[PID], NULL, 10);
        } else if (ucsd_ends_with(columns.items[FILE_ID], ending) &&
                   (strcmp(columns.items[PID], process) == 0 ||
                    (inode != NULL && strcmp(columns.items[PID], "-1") == 0))) {
            return UCSD_MAX(holder, 0);
        }
    }
    return 0;
}
