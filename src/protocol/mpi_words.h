/* Which parameters an MPI call has, by the words for them in mpi_calls.def. */
#ifndef UCSD_PROTOCOL_MPI_WORDS_H
#define UCSD_PROTOCOL_MPI_WORDS_H

#include "protocol/mpi_state.h"

#include <string.h>

/** The place of the parameter @a word, such as "COUNT", among those of @a call; or -1. */
static inline int ucsd_mpi_find_word(unsigned call, const char *word)
{
    static const char *const lists[] = {
        "",
#define CALL(name, shape, ...)    #__VA_ARGS__,
#define COUNTED(name, shape, ...) #__VA_ARGS__,
#include "protocol/mpi_calls.def"
    };
    const char *at = lists[call < UCSD_COUNT(lists) ? call : 0];

    for (int place = 0; *at != '\0'; place++) {
        size_t length = strcspn(at, ",");

        if (length == strlen(word) && strncmp(at, word, length) == 0) {
            return place;
        }
        at += length;
        at += strspn(at, ", ");
    }
    return -1;
}

/** The predefined datatype or operation that has this handle, or NULL. */
static inline const ucsd_mpi_constant_t *ucsd_mpi_find_constant(const ucsd_mpi_state_t *state,
                                                                uint64_t handle)
{
    for (size_t i = 0; i < UCSD_COUNT(state->constants) && handle != 0; i++) {
        if (state->constants[i].handle == handle) {
            return &state->constants[i];
        }
    }
    return NULL;
}

#endif
