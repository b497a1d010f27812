/* Telling which stacks are the same. A module's place in memory never matters. */
#include "model/trace.h"
#include "util/table.h"

#include <stdlib.h>

/* The most frames that one round of a recursion is expected to have. */
#define CYCLE_MAX 64

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return text != NULL ? ucsd_hash(hash, text, strlen(text) + 1) : hash;
}

static bool is_known_by_address(const ucsd_frame_t *frame)
{
    return !frame->is_folded && frame->module != NULL && frame->offset != 0;
}

/* Calls that were inlined come and go with the debug information, so they do not count. */
static bool is_site(const ucsd_frame_t *frame)
{
    return !frame->is_inlined || !is_known_by_address(frame);
}

static uint64_t hash_site(const ucsd_frame_t *frame)
{
    if (is_known_by_address(frame)) {
        return ucsd_hash(hash_text(UCSD_HASH_SEED, ucsd_module_identity(frame->module)),
                         &frame->offset, sizeof(frame->offset));
    }
    return ucsd_hash(hash_text(hash_text(UCSD_HASH_SEED, frame->function ?: ""), frame->file),
                     &frame->line, sizeof(frame->line));
}

/* The number of sites at the end of @a sites that repeat those just before them. */
static size_t count_repeated(const uint64_t *sites, size_t count)
{
    for (size_t length = 1; length <= UCSD_MIN(count / 2, (size_t)CYCLE_MAX); length++) {
        if (memcmp(sites + count - length, sites + count - 2 * length, length * sizeof(*sites)) ==
            0) {
            return length;
        }
    }
    return 0;
}

uint64_t ucsd_trace_hash(const ucsd_trace_t *trace)
{
    uint64_t *sites = ucsd_checked(calloc(trace->count + 1, sizeof(*sites)));
    size_t count = 0;

    for (size_t i = 0; i < trace->count; i++) {
        if (is_site(&trace->frames[i])) {
            sites[count++] = hash_site(&trace->frames[i]);
            count -= count_repeated(sites, count);
        }
    }

    uint64_t hash = ucsd_hash(UCSD_HASH_SEED, sites, count * sizeof(*sites));
    free(sites);
    return hash;
}

uint64_t ucsd_trace_exact_hash(const ucsd_trace_t *trace)
{
    uint64_t hash = UCSD_HASH_SEED;

    for (size_t i = 0; i < trace->count; i++) {
        const ucsd_frame_t *frame = &trace->frames[i];
        const uint64_t facts[] = {hash_site(frame), frame->offset, frame->repeats};

        hash = ucsd_hash(hash, facts, sizeof(facts));
    }
    return hash;
}

/*
 * Two ranks may reach one fault by different paths through a recursion, as in a search of a tree.
 * So only the last call of each function counts: the one that leads out of the recursion.
 */
static uint64_t hash_without_recursion(uint64_t hash, const ucsd_frame_t *frames, size_t count)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    ucsd_table_t seen = {0};

    for (const ucsd_frame_t *frame = frames; frame < frames + count; frame++) {
        uint64_t site = hash_site(frame);
        uint64_t function =
            frame->function != NULL ? hash_text(UCSD_HASH_SEED, frame->function) : site;

        if (is_site(frame) && ucsd_table_add(&seen, &arena, &function, sizeof(function))) {
            hash = ucsd_hash(hash, &site, sizeof(site));
        }
    }
    return hash;
}

uint64_t ucsd_failure_signature(const ucsd_trace_t *trace, ucsd_verdict_kind_t kind,
                                const char *cause, bool is_child)
{
    const uint8_t facts[] = {(uint8_t)kind, is_child};
    bool is_inside_mpi = false;
    size_t first = 0;

    /* Where exactly MPI notices an error, or trips over a bad buffer, differs from rank to rank. */
    while (first + 1 < trace->count &&
           ucsd_module_is(trace->frames[first].module, UCSD_LIBRARY_RUNTIME)) {
        is_inside_mpi |= ucsd_module_is(trace->frames[first++].module, UCSD_LIBRARY_MPI);
    }
    first = kind != UCSD_VERDICT_CRASH || is_inside_mpi ? first : 0;

    uint64_t hash = hash_text(ucsd_hash(UCSD_HASH_SEED, facts, sizeof(facts)), cause);
    return trace->count > 0
               ? hash_without_recursion(hash, trace->frames + first, trace->count - first)
               : hash;
}
