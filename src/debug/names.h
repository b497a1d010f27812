/* Names for the public API. The reporter finds them, so libdw stays out of the program. */
#ifndef UCSD_DEBUG_NAMES_H
#define UCSD_DEBUG_NAMES_H

#include "debug/state.h"

#define UCSD_UNKNOWN_NAME "???"

typedef struct {
    ucsd_request_t request; /* the caller fills in its stack */
    ucsd_spawn_stacks_t stacks;
    char response[UCSD_NAMED_FRAMES_SIZE];
} ucsd_naming_t;

/** NULL without memory, before our start, and in a launcher. */
ucsd_naming_t *ucsd_naming_create(ucsd_task_t task);
void ucsd_naming_cleanup(ucsd_naming_t **naming_p);

/** The first frame. Without a reporter, the loader's exported names are all there is. */
const ucsd_named_frame_t *ucsd_naming_resolve(ucsd_naming_t *naming);

static inline const ucsd_named_frame_t *ucsd_named_next(const ucsd_named_frame_t *frame)
{
    return (const ucsd_named_frame_t *)((const char *)frame + frame->size);
}

static inline const char *ucsd_named_function(const ucsd_named_frame_t *frame)
{
    return frame->text[0] != '\0' ? frame->text : UCSD_UNKNOWN_NAME;
}

static inline const char *ucsd_named_file(const ucsd_named_frame_t *frame)
{
    const char *file = frame->text + strlen(frame->text) + 1;

    return file[0] != '\0' ? file : UCSD_UNKNOWN_NAME;
}

/** Free what ucs_debug_lookup_address() and ucs_debug_get_symbol_name() have cached. */
void ucsd_lookup_forget(void);

#endif
