#include "job/journal.h"

#include <sys/mman.h>

void ucsd_journal_open(ucsd_journal_t *journal)
{
    if (!journal->is_open) {
        journal->fd = memfd_create("journal", MFD_CLOEXEC);
        journal->is_open = journal->fd >= 0;
    }
}

void ucsd_journal_add(ucsd_journal_t *journal, const ucsd_event_t *event)
{
    ucsd_journal_open(journal);

    /* A reader takes an event only when all of it is there, and a failed write is written over. */
    if (journal->is_open &&
        pwrite(journal->fd, event, sizeof(*event), (off_t)journal->size) == sizeof(*event) &&
        pwrite(journal->fd, event->pieces, event->pieces_size,
               (off_t)(journal->size + sizeof(*event))) == (ssize_t)event->pieces_size) {
        journal->size += sizeof(*event) + event->pieces_size;
        journal->has_trouble |= event->type != UCSD_EVENT_LAUNCH && event->type != UCSD_EVENT_EXIT;
    }
}

ucsd_event_t *ucsd_journal_next(const ucsd_journal_t *journal, uint64_t *offset_p,
                                ucsd_arena_t *arena)
{
    ucsd_event_t event;

    if (!ucsd_read_at(journal->fd, *offset_p, &event, sizeof(event))) {
        return NULL;
    }

    char *pieces = UCSD_NEW_ARRAY(arena, char, event.pieces_size + 1);
    if (!ucsd_read_at(journal->fd, *offset_p + sizeof(event), pieces, event.pieces_size)) {
        return NULL;
    }
    event.pieces = pieces;
    *offset_p += sizeof(event) + event.pieces_size;
    return ucsd_checked(ucsd_arena_copy(arena, &event, sizeof(event)));
}
