#include "job/journal.h"

#include "job/sink.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>

/* Its name, as /proc shows it, tells the journal of a `run` from whatever else a path leads to. */
#define NAME_FORMAT "journal-%s"

/* The launchers are at other addresses in each process. */
typedef struct {
    ucsd_event_t event;
    int launcher; /* its index, or -1 */
} entry_t;

void ucsd_journal_open(ucsd_journal_t *journal, const char *token)
{
    char name[64];

    snprintf(name, sizeof(name), NAME_FORMAT, token);
    *journal = (ucsd_journal_t){.fd = memfd_create(name, MFD_CLOEXEC)};
    fcntl(journal->fd, F_SETFL, O_APPEND);
}

bool ucsd_journal_join(ucsd_journal_t *journal, const ucsd_journal_address_t *address)
{
    char expected[64];
    char target[64] = "";
    char path[64];

    snprintf(expected, sizeof(expected), "/memfd:" NAME_FORMAT " ", address->token);
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", address->owner, address->fd);
    *journal = (ucsd_journal_t){.fd = -1, .owner = address->owner};
    if (readlink(path, target, sizeof(target) - 1) > 0 && ucsd_starts_with(target, expected)) {
        journal->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    }
    return journal->fd >= 0;
}

static bool is_trouble(const ucsd_event_t *event)
{
    return event->type != UCSD_EVENT_LAUNCH && event->type != UCSD_EVENT_LAUNCH_END &&
           event->type != UCSD_EVENT_EXIT;
}

/* Half of an event would make all that follow it unreadable. */
static bool has_room(const ucsd_journal_t *journal, size_t size)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_FSIZE, &limit) != 0 ||
           (rlim_t)lseek(journal->fd, 0, SEEK_END) + size <= limit.rlim_cur;
}

void ucsd_journal_add(ucsd_journal_t *journal, const ucsd_event_t *event)
{
    entry_t entry = {.event = *event, .launcher = -1};
    const struct iovec parts[] = {{&entry, sizeof(entry)},
                                  {(void *)event->pieces, event->pieces_size}};

    for (int i = 0; ucsd_launchers[i] != NULL; i++) {
        if (ucsd_launchers[i] == event->launcher) {
            entry.launcher = i;
        }
    }
    if (journal->fd < 0 || !has_room(journal, sizeof(entry) + event->pieces_size) ||
        writev(journal->fd, parts, UCSD_COUNT(parts)) < 0) {
        return;
    }

    if (journal->owner == 0) {
        ucsd_journal_catch_up(journal);
    } else {
        journal->has_trouble |= is_trouble(event);
        kill(journal->owner, SIGCHLD); /* which does no harm should the pid be another's by now */
    }
}

void ucsd_journal_add_launch(ucsd_journal_t *journal, ucsd_event_t event, char *const *argv)
{
    ucsd_bytes_t words = {0};

    for (; *argv != NULL; argv++) {
        ucsd_bytes_append(&words, *argv, strlen(*argv) + 1);
    }
    event.type = UCSD_EVENT_LAUNCH;
    event.time = ucsd_wall_time();
    event.pieces = words.data;
    event.pieces_size = words.size;
    ucsd_journal_add(journal, &event);
    ucsd_bytes_clear(&words);
}

ucsd_list_t ucsd_launch_event_words(const ucsd_event_t *event, ucsd_arena_t *arena)
{
    ucsd_list_t words = {0};

    for (size_t at = 0; at < event->pieces_size; at += strlen(event->pieces + at) + 1) {
        ucsd_list_add(&words, arena, event->pieces + at);
    }
    return words;
}

void ucsd_journal_catch_up(ucsd_journal_t *journal)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    const ucsd_event_t *event;

    while ((event = ucsd_journal_next(journal, &journal->size, &arena)) != NULL) {
        journal->has_trouble |= is_trouble(event);
        if (event->type == UCSD_EVENT_LAUNCH && event->is_nested) {
            journal->nested_count++;
        } else if (event->type == UCSD_EVENT_LAUNCH_END) {
            journal->nested_count--;
        }
    }
}

ucsd_event_t *ucsd_journal_next(const ucsd_journal_t *journal, uint64_t *offset_p,
                                ucsd_arena_t *arena)
{
    entry_t entry;

    if (!ucsd_read_at(journal->fd, *offset_p, &entry, sizeof(entry))) {
        return NULL;
    }

    ucsd_event_t *event = &entry.event;
    char *pieces = UCSD_NEW_ARRAY(arena, char, event->pieces_size + 1);
    if (!ucsd_read_at(journal->fd, *offset_p + sizeof(entry), pieces, event->pieces_size)) {
        return NULL;
    }
    event->pieces = pieces;
    event->launcher = entry.launcher >= 0 ? ucsd_launchers[entry.launcher] : NULL;
    *offset_p += sizeof(entry) + event->pieces_size;
    return ucsd_checked(ucsd_arena_copy(arena, event, sizeof(*event)));
}
