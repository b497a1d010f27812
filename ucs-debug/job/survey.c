#include "job/survey.h"

#include "analyze/conclude.h"
#include "analyze/rules/job_workers.h"
#include "analyze/sizes.h"
#include "analyze/verdict.h"
#include "capture/probes/sockets.h"
#include "job/pulse.h"
#include "launch/endings.h"
#include "launch/hosts.h"
#include "model/activity.h"
#include "model/json.h"
#include "model/merge.h"
#include "model/trace.h"
#include "protocol/asks.h"

/* Each takes a launch of its own. */
#define NAMED_MODULES_MAX 4
#define NAMED_OFFSETS_MAX 4000

/* Each asks a name server, which may be what is down. */
#define RESOLVED_HOSTS_MAX 4

typedef bool on_answer_t(const char *answer, size_t size, void *arg);

static ucsd_gathering_t *ask(ucsd_survey_t *survey, const char *const *question,
                             const ucsd_list_t *hosts, on_answer_t *on_answer, void *arg)
{
    ucsd_gathering_t *gathering = UCSD_NEW(survey->launch->arena, ucsd_gathering_t);

    *gathering = (ucsd_gathering_t){.launch = survey->launch,
                                    .question = question,
                                    .hosts = hosts,
                                    .budget = survey->budget,
                                    .news_fd = survey->news_fd,
                                    .on_answer = on_answer,
                                    .arg = arg,
                                    .shows_progress = strcmp(question[0], UCSD_QUESTION_READ) == 0,
                                    .silent = survey->silent};
    ucsd_gather(gathering);
    survey->silent = gathering->silent;
    ucsd_list_add(&survey->gatherings, survey->launch->arena, gathering);
    return gathering;
}

ucsd_survey_t ucsd_survey_of_first_host(const ucsd_survey_t *survey)
{
    ucsd_launch_t *launch = UCSD_NEW(survey->launch->arena, ucsd_launch_t);

    *launch = *survey->launch;
    if (launch->hosts.count > 1) {
        launch->hosts = (ucsd_list_t){0};
        ucsd_list_add(&launch->hosts, launch->arena, survey->launch->hosts.items[0]);
    }
    return (ucsd_survey_t){.launch = launch, .budget = survey->budget, .news_fd = survey->news_fd};
}

void ucsd_survey_finish(ucsd_survey_t *survey)
{
    UCSD_FOR_EACH (ucsd_gathering_t, gathering, &survey->gatherings) {
        ucsd_gather_finish(gathering);
    }
    survey->gatherings = (ucsd_list_t){0};
}

static bool merge_node(const char *answer, size_t size, void *arg)
{
    ucsd_job_t *job = arg;
    const char *problem = ucsd_job_add_text(job, answer, size);

    if (problem != NULL && problem != ucsd_other_world) {
        ucsd_job_note(job, "a node's answer was left out: %s", problem);
    }
    return job->size > 0 && job->located_count >= job->size;
}

static const ucsd_gathering_t *ask_for_ranks(ucsd_survey_t *survey, ucsd_job_t *job)
{
    const char *extent = survey->wants_threads ? UCSD_READ_THREADS : UCSD_READ_FOLDED;

    return ask(survey,
               UCSD_NAMES(UCSD_QUESTION_READ, job->folds ? extent : UCSD_READ_WHOLE,
                          ucsd_strf(survey->launch->arena, "%d", job->world)),
               NULL, merge_node, job);
}

void ucsd_survey_read(ucsd_survey_t *survey, ucsd_job_t *job)
{
    int world = job->world;
    const ucsd_gathering_t *gathering = ask_for_ranks(survey, job);

    /* A spawned rank has failed, and the nodes without it have answered for the launched ones. */
    if (job->world != world && job->located_count < job->size && !ucsd_is_interrupted) {
        gathering = ask_for_ranks(survey, job);
    }
    if (job->size > 0 && job->located_count >= job->size) {
        return;
    }
    if (ucsd_is_interrupted) {
        ucsd_job_note(job, "interrupted before every node had answered");
        return;
    }
    if (gathering->remark != NULL && ucsd_says_not_installed(gathering->remark)) {
        ucsd_job_note(job, "ucs-debug must be at the same path on every node, but: %s",
                      gathering->remark);
        return;
    }

    if (gathering->unfinished.count > 0) {
        ucsd_job_note(job, "no whole answer came from %s",
                      ucsd_list_join(&gathering->unfinished, &job->arena, ", "));
    }
    job->was_searched =
        gathering->is_complete || (survey->silent.count > 0 && gathering->unfinished.count == 0);
    UCSD_FOR_EACH (const char, name, &survey->silent) {
        ucsd_host_t *host = ucsd_job_host(job, ucsd_short_host(name, &job->arena));

        host->is_silent = true;
        host->addresses = name_index < RESOLVED_HOSTS_MAX ? ucsd_host_addresses(&job->arena, name)
                                                          : host->addresses;
    }
    if (!gathering->is_complete && gathering->remark != NULL && job->located_count == 0) {
        ucsd_job_note(job, "the launcher could not start our second job: %s", gathering->remark);
    }
}

void ucsd_survey_sample(ucsd_survey_t *survey, ucsd_job_t *job, ucsd_time_t gap)
{
    UCSD_AUTO(ucsd_job_release) ucsd_job_t other;

    ucsd_job_init(&other, job->resolver.config);
    survey->wants_threads = true;
    ucsd_survey_read(survey, job);
    if ((job->waiters.count == 0 && !ucsd_workers_are_idle(job)) || ucsd_is_interrupted) {
        return;
    }

    ucsd_time_t between = ucsd_now();
    ucsd_pause(gap);
    gap = ucsd_now() - between;
    ucsd_survey_read(survey, &other);
    if (!ucsd_is_interrupted && other.located_count > 0) {
        ucsd_job_t earlier = *job;

        *job = other;
        other = earlier;
        ucsd_job_compare(job, &other, gap);
        ucsd_job_keep_earlier_stacks(job, &other);
    }
}

void ucsd_survey_read_calls(ucsd_survey_t *survey, ucsd_job_t *job)
{
    ask(survey, UCSD_NAMES(UCSD_QUESTION_CALLS), NULL, merge_node, job);
}

static bool take_shortage(const char *answer, size_t size, void *arg)
{
    ucsd_job_add_text(arg, answer, size);
    return !ucsd_kill_is_unproven(arg);
}

void ucsd_survey_memory(ucsd_survey_t *survey, ucsd_job_t *job)
{
    UCSD_FOR_EACH (const ucsd_host_t, host, &job->hosts) {
        if (host->is_silent) {
            ucsd_list_add(&survey->silent, survey->launch->arena, host->name);
        }
    }
    ask(survey, UCSD_NAMES(UCSD_QUESTION_MEMORY, ucsd_allocation_variable(), ucsd_allocation_id()),
        NULL, take_shortage, job);
}

static bool take_names(const char *answer, size_t size, void *arg)
{
    ucsd_job_t *job = arg;
    ucsd_list_t sites = ucsd_traces_read(answer, size, &job->arena);

    UCSD_FOR_EACH (const ucsd_trace_t, site, &sites) {
        ucsd_resolver_learn(&job->resolver, site);
    }
    return sites.count > 0;
}

typedef struct {
    const ucsd_module_record_t *module;
    const ucsd_host_t *host; /* one that has it */
    ucsd_list_t offsets;
} unnamed_t;

static ucsd_list_t find_unnamed(ucsd_job_t *job)
{
    ucsd_table_t index = {0};
    ucsd_list_t modules = {0};

    UCSD_FOR_EACH (ucsd_group_t, group, &job->groups) {
        for (size_t i = 0; i < group->trace.count; i++) {
            const ucsd_frame_t *frame = &group->trace.frames[i];

            if (frame->function != NULL || frame->module == NULL || frame->module->has_file ||
                frame->module->path[0] != '/') {
                continue;
            }

            unnamed_t **slot =
                (unnamed_t **)ucsd_table_slot(&index, &job->arena, &frame->module, sizeof(void *));
            if (*slot == NULL) {
                *slot = UCSD_NEW(&job->arena, unnamed_t);
                **slot = (unnamed_t){
                    frame->module, job->ranks[ucsd_rank_set_first(&group->ranks)].host, {0}};
                ucsd_list_add(&modules, &job->arena, *slot);
            }

            const char *offset = ucsd_strf(&job->arena, "%lx", frame->offset);
            if ((*slot)->offsets.count < NAMED_OFFSETS_MAX &&
                !ucsd_list_has(&(*slot)->offsets, offset)) {
                ucsd_list_add(&(*slot)->offsets, &job->arena, offset);
            }
        }
    }
    return modules;
}

static int users_first(const void *left, const void *right)
{
    return ucsd_module_is_users(((const unnamed_t *)right)->module) -
           ucsd_module_is_users(((const unnamed_t *)left)->module);
}

void ucsd_survey_name(ucsd_survey_t *survey, ucsd_job_t *job)
{
    ucsd_job_resolve(job);

    ucsd_list_t modules = find_unnamed(job);
    ucsd_list_sort(&modules, users_first);
    UCSD_FOR_EACH (const unnamed_t, unnamed, &modules) {
        if (unnamed_index < NAMED_MODULES_MAX && unnamed->host != NULL && !ucsd_is_interrupted) {
            ask(survey,
                UCSD_NAMES(UCSD_QUESTION_NAME, unnamed->module->path,
                           unnamed->module->build_id ?: "none",
                           ucsd_list_join(&unnamed->offsets, &job->arena, ",")),
                &(ucsd_list_t){(void *[]){(void *)unnamed->host->name}, 1}, take_names, job);
        }
    }
}

static bool ignore_answer(const char *answer, size_t size, void *arg)
{
    (void)answer, (void)size, (void)arg;
    return false;
}

void ucsd_survey_release(ucsd_survey_t *survey, const ucsd_list_t *hosts, pid_t pid)
{
    const char *host = pid != 0 ? hosts->items[0] : "any";

    ask(survey,
        UCSD_NAMES(UCSD_QUESTION_RELEASE, host, ucsd_strf(survey->launch->arena, "%d", pid)), hosts,
        ignore_answer, NULL);
}

static bool take_least(const char *answer, size_t size, void *arg)
{
    ucsd_time_t *least = arg;

    (void)size;
    *least = UCSD_MIN(*least, strtol(answer, NULL, 10));
    return false;
}

ucsd_time_t ucsd_survey_probe(ucsd_survey_t *survey, ucsd_ask_t answer)
{
    ucsd_time_t least = UCSD_NEVER;

    ask(survey, UCSD_NAMES(UCSD_QUESTION_PROBE, ucsd_strf(survey->launch->arena, "%d", answer)),
        NULL, take_least, &least);
    return least;
}

static bool take_count(const char *answer, size_t size, void *arg)
{
    bool *has_found = arg;

    return *has_found |= size != 1 || answer[0] != '0';
}

bool ucsd_survey_finds_nothing(ucsd_survey_t *survey)
{
    bool has_found = false;
    const ucsd_gathering_t *gathering =
        ask(survey, UCSD_NAMES(UCSD_QUESTION_COUNT), NULL, take_count, &has_found);

    return gathering->is_complete && !has_found;
}

typedef struct {
    ucsd_list_t items;
    ucsd_arena_t *arena;
} answers_t;

static bool take_payloads(const char *answer, size_t size, void *arg)
{
    answers_t *answers = arg;

    ucsd_payloads_parse(ucsd_strf(answers->arena, "%.*s", (int)size, answer), &answers->items,
                        answers->arena);
    return false;
}

void ucsd_survey_sizes(ucsd_survey_t *survey, ucsd_job_t *job)
{
    answers_t answers = {.arena = survey->launch->arena};
    ucsd_payload_query_t query;

    if (job->resolver.config->report_variables && !ucsd_is_interrupted &&
        job->located_count >= job->size && ucsd_choose_payloads(job, &query)) {
        ask(survey,
            UCSD_NAMES(UCSD_QUESTION_SIZES, ucsd_strf(answers.arena, "%d", job->world),
                       ucsd_strf(answers.arena, "%d", query.receiver),
                       ucsd_strf(answers.arena, "%lu", query.comm),
                       ucsd_strf(answers.arena, "%lu", query.number)),
            NULL, take_payloads, &answers);
        ucsd_explain_sizes(job, query, &answers.items);
    }
}

static bool take_pulses(const char *answer, size_t size, void *arg)
{
    answers_t *answers = arg;

    ucsd_pulses_parse(ucsd_strf(answers->arena, "%.*s", (int)size, answer), &answers->items,
                      answers->arena);
    return false;
}

ucsd_list_t ucsd_survey_take_pulses(ucsd_survey_t *survey)
{
    answers_t answers = {.arena = survey->launch->arena};

    ask(survey, UCSD_NAMES(UCSD_QUESTION_PULSE), NULL, take_pulses, &answers);
    return answers.items;
}
