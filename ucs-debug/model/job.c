#include "model/job.h"

#include "model/trace.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define HOSTS_NAMED_MAX 3

/* Only the pages of the ranks that exist are ever touched. */
#define RANKS_STEP 4096

static size_t ranks_bytes(int count)
{
    return ((size_t)count + RANKS_STEP - 1) / RANKS_STEP * RANKS_STEP * sizeof(ucsd_rank_t);
}

void ucsd_job_init(ucsd_job_t *job, const ucsd_config_t *config)
{
    *job = (ucsd_job_t){.resolver = {.config = config, .executable = -1},
                        .folds = config->report_detail != UCSD_DETAIL_FULL,
                        .keeps_threads = config->report_detail == UCSD_DETAIL_FULL};
}

void ucsd_job_release(ucsd_job_t *job)
{
    UCSD_FOR_EACH (ucsd_record_t, process, &job->processes) {
        ucsd_record_release(process);
    }
    ucsd_pages_free(job->ranks, ranks_bytes(job->rank_count));
    ucsd_resolver_release(&job->resolver);
    ucsd_arena_release(&job->scratch);
    ucsd_arena_release(&job->arena);
}

void ucsd_job_move(ucsd_job_t *job, ucsd_job_t *heir)
{
    *heir = *job;
    ucsd_job_init(job, heir->resolver.config);
}

void ucsd_job_forget_ranks(ucsd_job_t *job)
{
    UCSD_FOR_EACH (ucsd_record_t, process, &job->processes) {
        ucsd_record_release(process);
    }
    ucsd_pages_free(job->ranks, ranks_bytes(job->rank_count));
    *job = (ucsd_job_t){.arena = job->arena,
                        .scratch = job->scratch,
                        .resolver = job->resolver,
                        .folds = job->folds,
                        .keeps_threads = job->keeps_threads,
                        .keeps_healthy = job->keeps_healthy,
                        .demands_id = job->demands_id,
                        .id = job->id};
}

int ucsd_job_rank_limit(const ucsd_job_t *job)
{
    return job->size > 0 && !job->is_selection ? job->size : UCSD_RANKS_MAX;
}

const char *ucsd_job_text(ucsd_job_t *job, const char *text)
{
    if (text == NULL) {
        return NULL;
    }

    void **slot = ucsd_table_named_slot(&job->index.texts, &job->arena, text);
    return *slot = *slot ?: ucsd_keep(&job->arena, text);
}

ucsd_rank_t *ucsd_job_rank(ucsd_job_t *job, int rank)
{
    size_t held = ranks_bytes(job->rank_count);
    size_t needed = ranks_bytes(rank + 1);

    if (needed > held) {
        void *larger =
            held == 0 ? ucsd_pages_alloc(needed) : mremap(job->ranks, held, needed, MREMAP_MAYMOVE);
        job->ranks = ucsd_checked(larger != MAP_FAILED ? larger : NULL);
    }
    job->rank_count = UCSD_MAX(job->rank_count, rank + 1);
    return &job->ranks[rank];
}

ucsd_host_t *ucsd_job_host(ucsd_job_t *job, const char *name)
{
    void **slot = ucsd_table_named_slot(&job->index.hosts, &job->arena, name);

    if (*slot == NULL) {
        ucsd_host_t *host = *slot = UCSD_NEW(&job->arena, ucsd_host_t);

        host->name = ucsd_keep(&job->arena, name);
        host->index = (int)job->hosts.count;
        ucsd_list_add(&job->hosts, &job->arena, host);
    }
    return *slot;
}

ucsd_note_t *ucsd_job_note(ucsd_job_t *job, const char *format, ...)
{
    char text[UCSD_LINE_MAX];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);

    void **slot = ucsd_table_named_slot(&job->index.notes, &job->arena, text);
    if (*slot == NULL) {
        ucsd_note_t *note = *slot = UCSD_NEW(&job->arena, ucsd_note_t);

        note->text = ucsd_keep(&job->arena, text);
        ucsd_list_add(&job->notes, &job->arena, note);
    }
    return *slot;
}

void **ucsd_job_group_slot(ucsd_job_t *job, const ucsd_list_t *groups, const ucsd_trace_t *trace)
{
    const uint64_t key[] = {groups == &job->groups, ucsd_trace_hash(trace)};

    return ucsd_table_slot(&job->index.groups, &job->arena, key, sizeof(key));
}

ucsd_link_t *ucsd_job_link(ucsd_job_t *job, int rank, const char *peer)
{
    const void *key[] = {ucsd_job_rank(job, rank)->host, ucsd_job_text(job, peer)};
    void **slot = ucsd_table_slot(&job->index.links, &job->arena, key, sizeof(key));

    if (*slot == NULL) {
        ucsd_link_t *link = *slot = UCSD_NEW(&job->arena, ucsd_link_t);

        link->peer = key[1];
        ucsd_list_add(&job->links, &job->arena, link);
    }
    return *slot;
}

void ucsd_job_locate(ucsd_job_t *job, int number, ucsd_host_t *host)
{
    ucsd_rank_t *rank = ucsd_job_rank(job, number);

    job->located_count += rank->host == NULL;
    rank->host = rank->host ?: host;
    ucsd_rank_set_add(&host->ranks, &job->arena, number);
}

static const ucsd_module_record_t *keep_module(ucsd_job_t *job, const ucsd_module_record_t *module)
{
    if (module == NULL) {
        return NULL;
    }

    const char *key[] = {ucsd_job_text(job, module->path), ucsd_job_text(job, module->build_id)};
    void **slot = ucsd_table_slot(&job->index.modules, &job->arena, key, sizeof(key));
    if (*slot == NULL) {
        ucsd_module_record_t *kept = *slot = UCSD_NEW(&job->arena, ucsd_module_record_t);
        *kept = (ucsd_module_record_t){.path = key[0], .build_id = key[1]};
    }
    return *slot;
}

ucsd_frame_t ucsd_job_keep_frame(ucsd_job_t *job, const ucsd_frame_t *frame)
{
    ucsd_frame_t kept = *frame;

    kept.regs = NULL;
    kept.variables = NULL;
    kept.function = ucsd_job_text(job, frame->function);
    kept.file = ucsd_job_text(job, frame->file);
    kept.module = keep_module(job, frame->module);
    return kept;
}

ucsd_trace_t ucsd_job_keep_trace(ucsd_job_t *job, const ucsd_trace_t *trace)
{
    ucsd_trace_t kept = {UCSD_NEW_ARRAY(&job->arena, ucsd_frame_t, trace->count), trace->count,
                         trace->end};

    for (size_t i = 0; i < trace->count; i++) {
        kept.frames[i] = ucsd_job_keep_frame(job, &trace->frames[i]);
    }
    return kept;
}

ucsd_host_t *ucsd_job_host_at(ucsd_job_t *job, const char *address)
{
    ucsd_host_t *found = NULL;

    UCSD_FOR_EACH (ucsd_host_t, host, &job->hosts) {
        if (ucsd_list_has(&host->addresses, address)) {
            if (found != NULL) {
                return NULL; /* loopback, or a bridge that every node has */
            }
            found = host;
        }
    }
    return found;
}

/* "n1", "n1 and n2" or "12 hosts" for the hosts of @a ranks; NULL if none is known. */
static const char *hosts_phrase(ucsd_job_t *job, ucsd_rank_set_t *ranks)
{
    bool *is_counted = UCSD_NEW_ARRAY(&job->arena, bool, job->hosts.count + 1);
    ucsd_list_t names = {0};

    UCSD_FOR_EACH_RANK (rank, ranks) {
        const ucsd_host_t *host = rank < job->rank_count ? job->ranks[rank].host : NULL;

        if (host == NULL || strcmp(host->name, "unknown") == 0) {
            return NULL;
        }
        if (!is_counted[host->index]) {
            is_counted[host->index] = true;
            ucsd_list_add(&names, &job->arena, host->name);
        }
    }
    if (names.count > HOSTS_NAMED_MAX) {
        return ucsd_strf(&job->arena, "%zu hosts", names.count);
    }
    return names.count > 0 ? ucsd_list_join(&names, &job->arena, names.count == 2 ? " and " : ", ")
                           : NULL;
}

const char *ucsd_job_who(ucsd_job_t *job, ucsd_rank_set_t *ranks)
{
    const char *who = ucsd_rank_set_phrase(ranks, &job->arena);
    const char *hosts = hosts_phrase(job, ranks);

    who = job->world != 0 ? ucsd_strf(&job->arena, "spawned %s", who) : who;
    return hosts != NULL ? ucsd_strf(&job->arena, "%s on %s", who, hosts) : who;
}

const char *ucsd_job_place(ucsd_job_t *job, int rank)
{
    const ucsd_group_t *group = rank >= 0 && rank < job->rank_count ? job->ranks[rank].group : NULL;

    return group != NULL && group->trace.count > 0
               ? ucsd_trace_place(&group->trace, job->directory, &job->arena)
               : NULL;
}

size_t ucsd_job_count_read(const ucsd_job_t *job)
{
    size_t count = 0;

    for (int rank = 0; rank < job->rank_count; rank++) {
        count += job->ranks[rank].group != NULL;
    }
    return count;
}
