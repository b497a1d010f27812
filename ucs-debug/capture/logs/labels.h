/*
 * Open MPI writes a frame in three parts: "[host:pid] ", the label "[ 3] ", and the frame. Without
 * tags, the parts of ranks that fail together are shuffled, and a frame may have any open label.
 */
#ifndef UCSD_CAPTURE_LOGS_LABELS_H
#define UCSD_CAPTURE_LOGS_LABELS_H

#include "base/compiler.h"

#define UCSD_LABELS 32 /* as many frames as it prints */

/** All zeros to begin with. */
typedef struct {
    unsigned open[UCSD_LABELS]; /* how many of each are still without their frame */
    unsigned open_count;
    unsigned doubt_left; /* frames for which even a whole line may have another's frame */
    int interrupted;     /* the label after the return from the signal, or 0 */
    bool is_guessed;     /* a frame was in doubt, so that label may really have been closed */
} ucsd_labels_t;

typedef enum {
    UCSD_PLACE_SIGNAL_RETURN,
    UCSD_PLACE_INTERRUPTED,
    UCSD_PLACE_CALLER,
    UCSD_PLACE_EITHER /* of the last two */
} ucsd_place_t;

/** The index in the label that @a text starts with, or -1. */
int ucsd_label_at(const char *text);

/** Open the labels at the start of an untagged line. Returns its text from the last host on. */
const char *ucsd_labels_read(ucsd_labels_t *labels, const char *text);

/** For a frame whose line has the label @a index, or -1: whether that may be another's. */
bool ucsd_labels_are_in_doubt(ucsd_labels_t *labels, int index);

/** Close the label of a frame that was not in doubt. */
void ucsd_labels_close(ucsd_labels_t *labels, int index, bool is_signal_return);

/** Close one for a frame that was, and narrow down what its code says it is by the open labels. */
ucsd_place_t ucsd_labels_settle(ucsd_labels_t *labels, int index, ucsd_place_t by_code);

#endif
