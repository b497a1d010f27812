/* Reading what launchers print when a rank dies. */
#ifndef UCSD_LAUNCH_ENDINGS_H
#define UCSD_LAUNCH_ENDINGS_H

#include "launch/launcher.h"

/** What all launchers have said so far, since a script may run any of them. */
typedef struct {
    ucsd_ending_message_t messages[8];
} ucsd_ending_reader_t;

/** Read a line, perhaps the job's own. @a message_p is set for UCSD_SAYS_ENDING. */
ucsd_message_kind_t ucsd_read_ending(ucsd_ending_reader_t *reader, const char *line, size_t length,
                                     const ucsd_ending_message_t **message_p);

/** Whether a second job's @a line says that a node lacks this command, or has another version. */
bool ucsd_says_not_installed(const char *line);

/* For the launchers. The first two leave their result alone unless they find @a label. */
bool ucsd_number_after(const char *line, const char *label, int *value_p);
void ucsd_word_after(const char *line, const char *label, char *word, size_t size);

/** A wrapper script exits with 137 when SIGKILL ends its program. */
void ucsd_ending_set_status(ucsd_ending_t *ending, int status);

#endif
