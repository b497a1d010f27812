#include "capture/probes/mpi_history.h"

#include "model/history.h"
#include "model/libraries.h"
#include "protocol/mpi_words.h"
#include "unwind/module.h"
#include "unwind/walk.h"

#define FRAMES_MAX 4

/* The copy of the stack lies here, and so must a frame pointer that points into it. */
static void move_frame_pointer(ucsd_walk_t *walk, const ucsd_mpi_past_call_t *past)
{
    uint64_t distance = walk->regs.value[UCSD_REG_FP] - past->caller.sp;

    if (distance < past->stack_size) {
        walk->regs.value[UCSD_REG_FP] = (uint64_t)past->stack + distance;
    }
}

/* The program's frames, as far as the copy reaches. An interpreter's say nothing of its script. */
static ucsd_trace_t walk_copy(ucsd_space_t *space, const ucsd_mpi_past_call_t *past,
                              ucsd_arena_t *arena)
{
    ucsd_trace_t trace = {.frames = UCSD_NEW_ARRAY(arena, ucsd_frame_t, FRAMES_MAX)};
    uint64_t start = (uint64_t)past->stack;
    ucsd_range_t copy = {start, start + UCSD_MIN(past->stack_size, sizeof(past->stack))};
    ucsd_regs_t regs = {0};
    ucsd_walk_t walk;

    ucsd_regs_set(&regs, UCSD_REG_IP, past->caller.ip - 1); /* inside the call */
    ucsd_regs_set(&regs, UCSD_REG_SP, start);
    ucsd_regs_set(&regs, UCSD_REG_FP, past->caller.fp);
    ucsd_walk_init(&walk, space, &regs);
    walk.direct_stack = copy;
    while (walk.site.module != NULL && strstr(walk.site.module->path, "/mpi4py/") == NULL) {
        const ucsd_module_t *module = walk.site.module;
        ucsd_walk_t caller;

        if (!ucsd_library_is(module->path, UCSD_LIBRARY_RUNTIME)) {
            ucsd_module_record_t *record = UCSD_NEW(arena, ucsd_module_record_t);

            record->path = module->path;
            record->build_id = module->build_id[0] != '\0' ? module->build_id : NULL;
            trace.frames[trace.count++] = (ucsd_frame_t){
                .module = record, .offset = ucsd_walk_position(&walk) - module->bias};
        }
        move_frame_pointer(&walk, past);
        if (trace.count == FRAMES_MAX || ucsd_walk_follow(&walk, &caller) != UCSD_FOLLOW_OK ||
            !ucsd_range_holds(copy, caller.location)) {
            break;
        }
        walk = caller;
    }
    return trace;
}

static uint64_t argument(const ucsd_mpi_past_call_t *past, const char *word)
{
    int place = ucsd_mpi_find_word(past->call, word);

    return place >= 0 && place < (int)UCSD_COUNT(past->arguments) ? past->arguments[place] : 0;
}

static bool has_word(const ucsd_mpi_past_call_t *past, const char *word)
{
    return ucsd_mpi_find_word(past->call, word) >= 0;
}

static const char *name_of(const ucsd_mpi_constant_t *constant, ucsd_arena_t *arena)
{
    return constant != NULL ? ucsd_strf(arena, "%.*s", (int)sizeof(constant->name), constant->name)
                            : NULL;
}

/* 0 if it is not known. */
static int size_of_derived(const ucsd_mpi_state_t *state, uint64_t handle, uint64_t time)
{
    const ucsd_mpi_type_t *type = &state->types[ucsd_mpi_home(handle, UCSD_MPI_TYPES)];

    return type->handle == handle && type->born < time && time <= type->freed
               ? UCSD_MAX(type->size, 0)
               : 0;
}

static ucsd_past_call_t translate(ucsd_space_t *space, const ucsd_mpi_state_t *state,
                                  const ucsd_mpi_past_call_t *past, ucsd_arena_t *arena)
{
    ucsd_past_call_t call = {
        .call = ucsd_mpi_call_name(past->call),
        .root = past->root,
        .count = -1,
        .op = name_of(ucsd_mpi_find_constant(state, argument(past, "OP")), arena),
        .caller = walk_copy(space, past, arena)};

    /* In these, each rank may pass a size of its own. */
    if (!has_word(past, "COUNT") || has_word(past, "COUNTS") || has_word(past, "MPI_FILE") ||
        strcasestr(call.call, "neighbor") != NULL) {
        return call;
    }

    /* Of two counts, the one that is valid in every rank; with MPI_IN_PLACE, the other. */
    bool takes_second = has_word(past, "COUNT2") && (strcasestr(call.call, "scatter") != NULL
                                                         ? argument(past, "OUT") != state->in_place
                                                         : argument(past, "IN") == state->in_place);
    uint64_t handle = argument(past, takes_second ? "TYPE2" : "TYPE");
    const ucsd_mpi_constant_t *type = ucsd_mpi_find_constant(state, handle);

    call.count = (long)argument(past, takes_second ? "COUNT2" : "COUNT");
    call.type = name_of(type, arena);
    call.type_size = type != NULL ? type->size : size_of_derived(state, handle, past->time);
    return call;
}

void ucsd_mpi_history_read(ucsd_space_t *space, const ucsd_mpi_state_t *state,
                           const ucsd_mpi_comm_t *comm, bool wants_calls, ucsd_arena_t *arena,
                           ucsd_membership_t *membership)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t scratch = {0};
    ucsd_past_call_t calls[UCSD_MPI_HISTORY];
    ucsd_mpi_history_t history;
    size_t first = UCSD_MPI_HISTORY;

    if (comm->history == 0 || !ucsd_space_get(space, comm->history, &history, sizeof(history))) {
        return;
    }
    if (!comm->is_named) {
        ucsd_past_call_t origin = {.call = ucsd_mpi_call_name(history.origin.call),
                                   .caller = walk_copy(space, &history.origin, &scratch)};

        membership->origin = ucsd_history_format(&origin, 1, arena);
    }
    for (uint64_t number = comm->collectives; wants_calls && number > 0 && first > 0; number--) {
        const ucsd_mpi_past_call_t *past = &history.latest[number % UCSD_MPI_HISTORY];

        if (past->number != number) {
            break;
        }
        calls[--first] = translate(space, state, past, &scratch);

        /* The two groups of an intercommunicator name the root differently, and differ in sizes. */
        if (comm->local_size > 0) {
            calls[first].root = -1;
            calls[first].count = -1;
            calls[first].op = NULL;
        }
    }
    if (first < UCSD_MPI_HISTORY) {
        membership->history = ucsd_history_format(calls + first, UCSD_MPI_HISTORY - first, arena);
    }
}
