#include "capture/role.h"

#include "base/text.h"
#include "protocol/environment.h"
#include "protocol/launchers.h"
#include "protocol/marks.h"
#include "protocol/mpi_state.h"
#include "protocol/torchrun.h"

#define ANCESTORS_MAX 64

static bool is_same_rank(const ucsd_identity_t *a, const ucsd_identity_t *b)
{
    return a->in_job == b->in_job && a->rank == b->rank && a->size == b->size &&
           (a->world == 0) == (b->world == 0);
}

bool ucsd_process_has_layer(pid_t pid)
{
    return ucsd_process_has_loaded(pid, (const char *const[]){"memfd:" UCSD_MPI_STATE_NAME, NULL});
}

static bool does_a_ranks_work(pid_t pid)
{
    return ucsd_is_worker(pid) || ucsd_process_runs_mpi(pid);
}

ucsd_role_t ucsd_find_role(const ucsd_role_facts_t *facts, pid_t *rank_p)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    const ucsd_identity_t *identity = &facts->identity;
    bool is_wrapped = false;
    pid_t parent = 0;

    *rank_p = facts->has_called_mpi ? 0 : facts->forked_from;
    ucsd_process_state(identity->pid, &parent);
    for (int depth = 0; depth < ANCESTORS_MAX && *rank_p == 0; depth++) {
        const ucsd_process_t *ancestor = ucsd_process_read(&arena, parent);

        if (ancestor == NULL) {
            break;
        }
        if (ucsd_process_is_ours(ancestor, "run") && !facts->has_launcher) {
            return is_same_rank(identity, &ancestor->identity) ? UCSD_ROLE_ALONE
                                                               : UCSD_ROLE_STRANGER;
        }
        if (ucsd_process_is_infrastructure(ancestor) && facts->has_launcher) {
            is_wrapped |= ucsd_process_is_torchrun(ancestor); /* it starts more than workers */
            break;
        }
        if (identity->in_job && !facts->has_called_mpi &&
            is_same_rank(identity, &ancestor->identity) &&
            !ucsd_process_is_infrastructure(ancestor) && does_a_ranks_work(parent)) {
            *rank_p = parent;
        }
        is_wrapped = true;
        parent = ancestor->parent;
    }

    if (*rank_p != 0) {
        return UCSD_ROLE_CHILD;
    }
    if (!identity->in_job || !facts->has_launcher) {
        return identity->in_job ? UCSD_ROLE_STRANGER : UCSD_ROLE_HELPER;
    }
    return !is_wrapped || does_a_ranks_work(identity->pid) ? UCSD_ROLE_RANK : UCSD_ROLE_HELPER;
}

static bool is_wrapper(const ucsd_process_t *process)
{
    static const char *const names[] = {UCSD_WRAPPER_NAMES};

    return ucsd_is_one_of(ucsd_basename(process->executable), names);
}

/* How likely a process is to be the rank whose variables it has. */
typedef enum {
    MERIT_WRAPPER,
    MERIT_OTHER,
    MERIT_RUNS_MPI,
    MERIT_HAS_LAYER
} merit_t;

typedef struct {
    const ucsd_process_t *process;
    merit_t merit;
    int depth;
} candidate_t;

static merit_t merit_of(const ucsd_process_t *process)
{
    if (is_wrapper(process)) {
        return MERIT_WRAPPER;
    }
    if (ucsd_process_has_layer(process->identity.pid)) {
        return MERIT_HAS_LAYER;
    }
    return ucsd_process_runs_mpi(process->identity.pid) ? MERIT_RUNS_MPI : MERIT_OTHER;
}

static candidate_t assess(const ucsd_process_t *process, const ucsd_table_t *by_pid)
{
    candidate_t candidate = {.process = process, .merit = merit_of(process)};

    while (candidate.depth < ANCESTORS_MAX &&
           (process = ucsd_table_find(by_pid, &process->parent, sizeof(pid_t))) != NULL) {
        candidate.depth++;
    }
    return candidate;
}

/* What a rank forks has all of its libraries, so of equals the outermost is the rank. */
ucsd_list_t ucsd_choose_ranks_of_world(const ucsd_list_t *processes, int world, ucsd_arena_t *arena)
{
    ucsd_table_t by_pid = {0};
    ucsd_table_t by_rank = {0};
    ucsd_list_t best = {0};
    ucsd_list_t chosen = {0};
    bool has_torchrun = false;

    UCSD_FOR_EACH (ucsd_process_t, process, processes) {
        *ucsd_table_slot(&by_pid, arena, &process->identity.pid, sizeof(pid_t)) = process;
        has_torchrun |= ucsd_process_is_torchrun(process);
    }
    UCSD_FOR_EACH (const ucsd_process_t, process, processes) {
        if (ucsd_process_is_infrastructure(process) || process->identity.world != world ||
            (has_torchrun && !ucsd_is_worker(process->identity.pid))) {
            continue;
        }

        candidate_t candidate = assess(process, &by_pid);
        candidate_t **known =
            (candidate_t **)ucsd_table_slot(&by_rank, arena, &process->identity.rank, sizeof(int));
        if (*known == NULL) {
            ucsd_list_add(&best, arena, *known = UCSD_NEW(arena, candidate_t));
        }
        if ((*known)->process == NULL ||
            (UCSD_COMPARE(candidate.merit, (*known)->merit)
                 ?: UCSD_COMPARE((*known)->depth, candidate.depth)) > 0) {
            **known = candidate;
        }
    }
    UCSD_FOR_EACH (const candidate_t, candidate, &best) {
        ucsd_list_add(&chosen, arena, candidate->process);
    }
    return chosen;
}

ucsd_list_t ucsd_choose_ranks(const ucsd_list_t *processes, ucsd_arena_t *arena)
{
    UCSD_FOR_EACH (const ucsd_process_t, process, processes) {
        if (ucsd_process_is_ours(process, UCSD_REPORTER_COMMAND)) {
            return ucsd_choose_ranks_of_world(processes, process->identity.world, arena);
        }
    }
    return ucsd_choose_ranks_of_world(processes, 0, arena);
}
