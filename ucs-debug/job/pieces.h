/*
 * A message from a collector, through a launcher that may tear, mix or lose what it forwards. It is
 * compressed, and cut into lines that each say where they belong and have a checksum.
 */
#ifndef UCSD_JOB_PIECES_H
#define UCSD_JOB_PIECES_H

#include "util/list.h"
#include "util/table.h"

/** Launchers read a pipe in blocks that this divides, so they cut between pieces. */
#define UCSD_PIECE_SIZE 512

/** Larger messages are refused. One node's record has some hundred kilobytes. */
#define UCSD_MESSAGE_SIZE_MAX ((size_t)64 << 20)

/** The lines, each of UCSD_PIECE_SIZE bytes with its newline. None if the message is too large. */
ucsd_list_t ucsd_pieces_cut(const char *message, size_t size, ucsd_arena_t *arena);

/** Write those, each by itself. */
bool ucsd_pieces_write(int fd, const char *message, size_t size);

/** How well a line that is no piece explains why an answer is missing. */
typedef enum {
    UCSD_RELEVANCE_NONE, /* a rule, or a warning */
    UCSD_RELEVANCE_UNKNOWN,
    UCSD_RELEVANCE_ERROR
} ucsd_relevance_t;

/** For one stream. All zeros to begin with, but for the first two members. */
typedef struct {
    void (*on_message)(const char *message, size_t size, void *arg); /* it ends with a NUL */
    void *arg;
    char remark[200]; /* the first of the most relevant other lines */
    ucsd_relevance_t relevance;
    char line[2 * UCSD_PIECE_SIZE];
    size_t length;
    size_t pending_size;
    ucsd_arena_t arena;
    ucsd_table_t messages;
    ucsd_list_t all_messages;
} ucsd_assembler_t;

void ucsd_assembler_feed(ucsd_assembler_t *assembler, const char *bytes, size_t size);
void ucsd_assembler_release(ucsd_assembler_t *assembler);

#endif
