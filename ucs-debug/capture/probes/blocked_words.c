/* Only links and tables in /proc are read, since a look at a file could hang as the rank does. */
#include "capture/probes/blocked_words.h"

#include "base/text.h"
#include "capture/probes/lock_holder.h"
#include "capture/probes/sockets.h"
#include "capture/proc.h"
#include "capture/processes.h"
#include "model/activity.h"
#include "protocol/environment.h"
#include "util/files.h"

#include <poll.h>

#define NAME_SIZE       256
#define GENERATIONS_MAX 8

static const char *printable(const char *name, ucsd_arena_t *arena)
{
    char *buffer = UCSD_NEW_ARRAY(arena, char, NAME_SIZE);
    ucsd_text_t text = ucsd_text_init(buffer, NAME_SIZE);

    ucsd_text_add_printable(&text, name);
    buffer[strcspn(buffer, "\n")] = '\0';
    return buffer;
}

static bool have_same(const ucsd_process_t *a, const ucsd_process_t *b, const char *variable)
{
    return strcmp(ucsd_environment_get(&a->environment, variable) ?: "",
                  ucsd_environment_get(&b->environment, variable) ?: "") == 0;
}

const char *ucsd_describe_process(pid_t pid, pid_t tid, ucsd_arena_t *arena)
{
    const ucsd_process_t *other = ucsd_process_read(arena, pid);
    const ucsd_process_t *own = ucsd_process_read(arena, tid);
    const char *name = ucsd_proc_thread_name(arena, pid);

    if (other != NULL && own != NULL && other->identity.in_job &&
        other->identity.rank != own->identity.rank && other->parent == own->parent &&
        have_same(other, own, UCSD_LAUNCHER_VARIABLE)) {
        return ucsd_strf(arena, "rank %d", other->identity.rank);
    }
    return name != NULL ? ucsd_strf(arena, "pid %d (%s)", pid, printable(name, arena))
                        : ucsd_strf(arena, "pid %d", pid);
}

/* ---- Children ---- */

/* The pids of those that this thread has started, as text. */
static ucsd_list_t children_of(pid_t tid, ucsd_arena_t *arena)
{
    const char *path = ucsd_strf(arena, "/proc/%d/task/%d/children", tid, tid);

    return ucsd_list_split(ucsd_file_text(arena, path) ?: "", arena, " \n");
}

/* The youngest, or 0. */
static pid_t child_of(pid_t tid, ucsd_arena_t *arena)
{
    ucsd_list_t children = children_of(tid, arena);

    return children.count > 0 ? (pid_t)strtol(children.items[children.count - 1], NULL, 10) : 0;
}

/* The child that the call names, else the youngest. */
static pid_t find_awaited_child(pid_t tid, const ucsd_syscall_t *call, ucsd_arena_t *arena)
{
    pid_t named = call->number == SYS_wait4 ? (pid_t)call->args[0] : 0;
    ucsd_list_t children = children_of(tid, arena);

    if (named > 0) {
        return ucsd_list_has(&children, ucsd_strf(arena, "%d", named)) ? named : 0;
    }
    return child_of(tid, arena);
}

/* ---- Descriptors ---- */

static const char *target_of(pid_t tid, int fd, ucsd_arena_t *arena)
{
    return ucsd_proc_link(arena, tid, ucsd_strf(arena, "fd/%d", fd));
}

static const char *describe_socket(pid_t tid, const char *target, ucsd_arena_t *arena)
{
    ucsd_socket_table_t table = ucsd_sockets_read(arena, tid);
    const ucsd_socket_t *listening = ucsd_table_find_named(&table.listening, target);
    const ucsd_socket_t *connected = ucsd_table_find_named(&table.connected, target);

    if (listening != NULL) {
        return ucsd_strf(arena, "a socket that listens on port %u", listening->port);
    }
    return connected != NULL
               ? ucsd_strf(arena, "a socket to %s, port %u", connected->peer, connected->peer_port)
               : "a socket";
}

static const char *describe_descriptor(pid_t tid, int fd, ucsd_arena_t *arena)
{
    static const char *const streams[] = {"input", "output", "error"};
    const char *target = target_of(tid, fd, arena);

    if (target == NULL) {
        return ucsd_strf(arena, "descriptor %d", fd);
    }

    const char *what = ucsd_starts_with(target, "pipe:")     ? "a pipe"
                       : ucsd_starts_with(target, "socket:") ? describe_socket(tid, target, arena)
                                                             : printable(target, arena);
    return fd <= STDERR_FILENO ? ucsd_strf(arena, "its standard %s (%s)", streams[fd], what) : what;
}

/* The child that has the other end as one of its streams, as after popen(); or 0. */
static pid_t find_child_on_pipe(pid_t tid, int fd, ucsd_arena_t *arena)
{
    const char *pipe = target_of(tid, fd, arena) ?: "";
    pid_t child = fd > STDERR_FILENO && ucsd_starts_with(pipe, "pipe:") ? child_of(tid, arena) : 0;

    for (int stream = STDIN_FILENO; child != 0 && stream <= STDERR_FILENO; stream++) {
        if (strcmp(target_of(child, stream, arena) ?: "", pipe) == 0) {
            return child;
        }
    }
    return 0;
}

/* The descriptor that the call is about, or -1. */
static int descriptor_of(pid_t tid, const ucsd_blocked_call_t *blocked)
{
    const uint64_t *args = blocked->call.args;
    struct pollfd only;

    if (blocked->kind == UCSD_BLOCKED_IN_POLL) {
        return args[1] == 1 && ucsd_read_memory_of(tid, args[0], &only, sizeof(only)) ? only.fd
                                                                                      : -1;
    }
    return blocked->kind == UCSD_BLOCKED_ON_DESCRIPTOR || blocked->kind == UCSD_BLOCKED_ON_FILE_LOCK
               ? (int)args[0]
               : -1;
}

/* "" if it cannot be read, or the call is about a descriptor after all. */
static const char *read_path(pid_t tid, uint64_t address, ucsd_arena_t *arena)
{
    char path[NAME_SIZE] = "";

    /* A short read will do: the string may end just before a page that is not mapped. */
    ucsd_read_memory_of(tid, address, path, sizeof(path) - 1);
    return printable(path, arena);
}

static const char *describe_file_lock(pid_t tid, int fd, ucsd_arena_t *arena)
{
    pid_t holder = ucsd_find_file_lock_holder(tid, fd, arena);
    const char *words =
        ucsd_strf(arena, "waiting for a lock on %s", describe_descriptor(tid, fd, arena));

    if (holder == 0) {
        return words;
    }
    return ucsd_strf(arena, "%s, which %s holds", words,
                     access(ucsd_strf(arena, "/proc/%d/task/%d", holder, tid), F_OK) == 0
                         ? "the same process"
                         : ucsd_describe_process(holder, tid, arena));
}

static const char *describe_call(pid_t tid, const ucsd_blocked_call_t *blocked, ucsd_arena_t *arena)
{
    int fd = descriptor_of(tid, blocked);
    const char *object = fd >= 0 ? describe_descriptor(tid, fd, arena) : "";

    switch (blocked->kind) {
    case UCSD_BLOCKED_ASLEEP:
        return "sleeping";
    case UCSD_BLOCKED_ON_SIGNAL:
        return "waiting for a signal";
    case UCSD_BLOCKED_ON_FUTEX:
        return UCSD_WAITING_FOR_THREAD;
    case UCSD_BLOCKED_ON_CHILD:
        return "waiting for a child process";
    case UCSD_BLOCKED_ON_FILE_LOCK:
        return describe_file_lock(tid, fd, arena);
    case UCSD_BLOCKED_ON_PATH:
        object = read_path(tid, blocked->call.args[blocked->path_index], arena);
        break;
    default:
        break;
    }
    return blocked->name != NULL ? ucsd_strf(arena, "blocked in %s()%s%s", blocked->name,
                                             object[0] != '\0' ? " on " : "", object)
                                 : "";
}

/* Past the shells that only wait for it, to the process that does the work. */
static const char *describe_descendant(pid_t child, pid_t tid, ucsd_arena_t *arena)
{
    ucsd_blocked_call_t blocked = ucsd_blocked_call_read(child);

    for (int i = 0; i < GENERATIONS_MAX && blocked.kind == UCSD_BLOCKED_ON_CHILD &&
                    child_of(child, arena) != 0;
         i++) {
        child = child_of(child, arena);
        blocked = ucsd_blocked_call_read(child);
    }

    const char *words = ucsd_process_state(child, NULL) == 'T' ? "stopped by a signal"
                        : blocked.kind == UCSD_BLOCKED_NOT     ? UCSD_COMPUTING
                                                           : describe_call(child, &blocked, arena);
    return ucsd_strf(arena, "%s%s%s", ucsd_describe_process(child, tid, arena),
                     words[0] != '\0' ? ", which is " : "", words);
}

const char *ucsd_describe_blocked(pid_t tid, const ucsd_blocked_call_t *blocked,
                                  ucsd_arena_t *arena)
{
    const char *words = describe_call(tid, blocked, arena);
    bool is_on_child = blocked->kind == UCSD_BLOCKED_ON_CHILD;
    pid_t child = is_on_child ? find_awaited_child(tid, &blocked->call, arena)
                              : find_child_on_pipe(tid, descriptor_of(tid, blocked), arena);

    if (ucsd_process_state(tid, NULL) == 'D' && blocked->kind > UCSD_BLOCKED_NOT) {
        const char *state = is_on_child ? "in uninterruptible sleep" : "in uninterruptible I/O";

        words = blocked->kind == UCSD_BLOCKED_IN_FAULT ? "waiting for a page of its memory" : words;
        words = words[0] != '\0' ? ucsd_strf(arena, "%s, %s", state, words) : state;
    }
    return child != 0 ? ucsd_strf(arena, "%s%s %s", words, is_on_child ? "," : " to its child,",
                                  describe_descendant(child, tid, arena))
                      : words;
}
