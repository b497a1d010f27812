#include "job/journal.h"

#include <sys/mman.h>

void ucsd_journal_add(ucsd_journal_t *journal, const ucsd_event_t *event)
{
    if (!journal->is_open) {
        UCSD_AUTO(ucsd_fd_cleanup) int fd = memfd_create("journal", MFD_CLOEXEC);

        journal->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        journal->is_open = journal->fd >= 0;
    }

    /* A reader takes an event only when all of it is there, and a failed write is written over. */
    if (journal->is_open &&
        pwrite(journal->fd, event, sizeof(*event), (off_t)journal->size) == sizeof(*event) &&
        pwrite(journal->fd, event->text, event->text_size,
               (off_t)(journal->size + sizeof(*event))) == (ssize_t)event->text_size) {
        journal->size += sizeof(*event) + event->text_size;
        journal->is_urgent = true;
    }
}

ucsd_event_t *ucsd_journal_next(const ucsd_journal_t *journal, uint64_t *offset_p,
                                ucsd_arena_t *arena)
{
    ucsd_event_t event;

    if (!ucsd_read_at(journal->fd, *offset_p, &event, sizeof(event))) {
        return NULL;
    }

    char *text = UCSD_NEW_ARRAY(arena, char, event.text_size + 1);
    if (!ucsd_read_at(journal->fd, *offset_p + sizeof(event), text, event.text_size)) {
        return NULL;
    }
    event.text = text;
    *offset_p += sizeof(event) + event.text_size;
    return ucsd_checked(ucsd_arena_copy(arena, &event, sizeof(event)));
}
