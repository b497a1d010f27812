/*
 * The second channel from ranks to `run`, for when stderr does not get there: a hidden directory in
 * the report directory. The first rank that needs it makes it, and `run` removes it at the end.
 *
 * It has one file for each node, of the same marked lines that stderr would have carried. Only that
 * node appends to it, which is atomic even on NFS.
 */
#ifndef UCSD_JOB_SPOOL_H
#define UCSD_JOB_SPOOL_H

#include "job/journal.h"

/** A node that finds this many files adds none, and a file stops growing at this size. */
#define UCSD_SPOOL_FILES_MAX     1024
#define UCSD_SPOOL_FILE_SIZE_MAX (4 << 20)

/** Append the lines of one report to the file of @a host. False if they could not be left. */
bool ucsd_spool_add(const char *directory, const char *host, const char *lines, size_t size);

/** Whether `run` has found the spool. It never does if it has another file system there. */
bool ucsd_spool_is_read(const char *directory);

bool ucsd_spool_exists(const char *directory);

/** A descriptor of the directory or -1, even if NFS has just found that it does not exist. */
int ucsd_spool_open(const char *directory);

/** The names in it that do not start with a dot. */
ucsd_list_t ucsd_spool_list(int spool, ucsd_arena_t *arena);

/** All zeros to begin with, but for the first two members. */
typedef struct {
    const char *directory;
    const char *token;
    ucsd_table_t offsets; /* how far each file has been read, by its name */
    ucsd_time_t read_at;  /* when reading again is due */
} ucsd_spool_reader_t;

/** The reports that have come since the last call, as ucsd_event_t, the oldest first. */
ucsd_list_t ucsd_spool_read(ucsd_spool_reader_t *reader, ucsd_arena_t *arena);

/** @param [in] owns_parent  The directory above goes too, if that leaves it empty. */
void ucsd_spool_remove(const char *directory, bool owns_parent);

#endif
