/* Giving the frames in a log their names, as the log streams past. */
#ifndef UCSD_CAPTURE_LOGS_SYMBOLIZER_H
#define UCSD_CAPTURE_LOGS_SYMBOLIZER_H

#include "capture/logs/binaries.h"

/** A line, or a part of one that is too long to be a frame. */
typedef struct {
    const char *bytes; /* with its line ending */
    size_t length;
    ucsd_logged_t logged; /* its identity has the rank of a launcher's tag too */
    uint64_t stream;      /* the same for the lines that are known to be of one process */
    bool is_torn;         /* so the frame may be another process's */
    bool is_signal_return;
    bool is_interrupted; /* by the signal, so the frames before it are the handler's */

    /** The frame with its inlined calls; with names only if is_resolved. Empty for other lines. */
    ucsd_trace_t frames;
    bool is_resolved;

    /* The symbolizer's own. */
    ucsd_log_binary_t *binary;
    uint64_t offset;
    bool is_located;
    bool has_label;   /* of Open MPI's, in a log without tags */
    bool is_unplaced; /* it may be a caller or the interrupted frame, whose lines differ */
} ucsd_log_line_t;

typedef struct {
    const ucsd_config_t *config;
    ucsd_log_binaries_t binaries;
    const char *executable; /* for frames that name no module, or NULL */

    /** Gets all of the log, in order. The line lasts until it returns. False ends the reading. */
    bool (*on_line)(const ucsd_log_line_t *line, void *arg);
    void (*on_idle)(void *arg); /* the input has nothing more for now */
    void *arg;
} ucsd_symbolizer_t;

/** Says on stderr which frames it could not resolve, and why. False, and errno, if a read fails. */
bool ucsd_symbolize(ucsd_symbolizer_t *symbolizer, int fd);

#endif
