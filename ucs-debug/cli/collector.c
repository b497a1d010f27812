/* The collector: what a second job runs on each node. */
#include "capture/probes/sockets.h"
#include "capture/unstopped.h"
#include "cli/cli.h"
#include "job/kernel_log.h"
#include "job/node.h"
#include "job/outside_memory.h"
#include "job/pieces.h"
#include "job/pulse.h"
#include "job/survey.h"
#include "model/json.h"
#include "protocol/asks.h"
#include "protocol/environment.h"

enum {
    KIND,
    KEY,
    USER,
    BUDGET,
    QUESTION,
    FIRST_ARGUMENT
};

static void read_ranks(ucsd_node_t *node, const ucsd_config_t *config, char **arguments,
                       FILE *answer)
{
    UCSD_AUTO(ucsd_job_release) ucsd_job_t job;

    ucsd_job_init(&job, config);
    job.resolver.is_raw = true;
    job.folds = strcmp(arguments[0], UCSD_READ_WHOLE) != 0;
    job.keeps_threads = !job.folds;
    node->wants_threads = strcmp(arguments[0], UCSD_READ_THREADS) == 0;
    node->world = (int)strtol(arguments[1], NULL, 10);
    ucsd_node_read(node, &job);

    /* Each node's torchrun may have a `run` of its own, and so its own name for the job. */
    job.id = strcmp(node->kind, ucsd_torchrun.kind) != 0 ? job.id : NULL;
    ucsd_job_write_part(&job, answer);
}

static void read_calls(ucsd_node_t *node, const ucsd_config_t *config, char **arguments,
                       FILE *answer)
{
    UCSD_AUTO(ucsd_job_release) ucsd_job_t job;

    (void)arguments;
    ucsd_job_init(&job, config);
    job.resolver.is_raw = true;
    job.keeps_threads = false;
    ucsd_node_read_calls(node, &job);
    ucsd_job_write_part(&job, answer);
}

static void take_pulses(ucsd_node_t *node, const ucsd_config_t *config, char **arguments,
                        FILE *answer)
{
    ucsd_list_t ranks = ucsd_node_ranks(node);
    ucsd_list_t pulses = ucsd_pulses_take(&ranks, node->arena);

    (void)config, (void)arguments;
    ucsd_pulses_write(&pulses, answer);
}

static void read_sizes(ucsd_node_t *node, const ucsd_config_t *config, char **arguments,
                       FILE *answer)
{
    const ucsd_payload_query_t query = {.receiver = (int)strtol(arguments[1], NULL, 10),
                                        .comm = strtoull(arguments[2], NULL, 10),
                                        .number = strtoull(arguments[3], NULL, 10)};
    ucsd_list_t payloads = {0};

    (void)config;
    node->world = (int)strtol(arguments[0], NULL, 10);

    ucsd_list_t ranks = ucsd_node_ranks(node);
    UCSD_FOR_EACH (const ucsd_process_t, rank, &ranks) {
        ucsd_capture_payloads(rank->identity.pid, query, node->arena, &payloads);
    }
    ucsd_payloads_write(&payloads, answer);
}

static void read_memory(ucsd_node_t *node, const ucsd_config_t *config, char **arguments,
                        FILE *answer)
{
    UCSD_AUTO(ucsd_job_release) ucsd_job_t job;

    /* The scheduler's id of the job, which does not reach a node through ssh. */
    setenv(arguments[0], arguments[1], 0);
    ucsd_job_init(&job, config);
    if (!ucsd_memory_add_jobs_own(&(ucsd_list_t){0}, &job)) {
        ucsd_memory_add_logged(ucsd_kernel_log(node->arena), &job);
    }
    ucsd_job_write_part(&job, answer);
}

static void release(ucsd_node_t *node, const ucsd_config_t *config, char **arguments, FILE *answer)
{
    ucsd_identity_t here;

    (void)config;
    ucsd_identity_read_host(&here);
    if (strcmp(arguments[0], "any") == 0 || strcmp(arguments[0], here.host) == 0) {
        ucsd_node_release(node, (pid_t)strtol(arguments[1], NULL, 10));
    }
    fputs("done", answer);
}

static void probe(ucsd_node_t *node, const ucsd_config_t *config, char **arguments, FILE *answer)
{
    (void)config;
    fprintf(answer, "%ld", ucsd_node_probe(node, (ucsd_ask_t)strtol(arguments[0], NULL, 10)));
}

static void count(ucsd_node_t *node, const ucsd_config_t *config, char **arguments, FILE *answer)
{
    (void)config, (void)arguments;
    fprintf(answer, "%zu", ucsd_node_count(node));
}

static void name(ucsd_node_t *node, const ucsd_config_t *config, char **arguments, FILE *answer)
{
    ucsd_module_record_t module = {
        .path = arguments[0], .build_id = strcmp(arguments[1], "none") != 0 ? arguments[1] : NULL};

    ucsd_node_name(node, config, &module, arguments[2], answer);
}

static const struct {
    const char *name;
    int argument_count;
    void (*answer)(ucsd_node_t *node, const ucsd_config_t *config, char **arguments, FILE *answer);
} questions[] = {{UCSD_QUESTION_READ, 2, read_ranks},   {UCSD_QUESTION_CALLS, 0, read_calls},
                 {UCSD_QUESTION_PULSE, 0, take_pulses}, {UCSD_QUESTION_RELEASE, 2, release},
                 {UCSD_QUESTION_PROBE, 1, probe},       {UCSD_QUESTION_NAME, 3, name},
                 {UCSD_QUESTION_SIZES, 4, read_sizes},  {UCSD_QUESTION_MEMORY, 2, read_memory},
                 {UCSD_QUESTION_COUNT, 0, count}};

/* On stderr, since Open MPI gives a rank's stdout a terminal, which cuts at any byte. */
static bool send_answer(size_t question, char **operands)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    ucsd_time_t budget = strtol(operands[BUDGET], NULL, 10);
    ucsd_node_t node = {.arena = &arena,
                        .kind = operands[KIND],
                        .key = operands[KEY],
                        .user = (uid_t)strtoul(operands[USER], NULL, 10),
                        .patience = budget / 2};
    ucsd_list_t addresses = ucsd_own_addresses(&arena);
    ucsd_config_t config;
    ucsd_identity_t here;
    char *text = NULL;
    size_t size = 0;
    FILE *answer = ucsd_checked(open_memstream(&text, &size));

    /* Its launcher may be cut off from this node, and never end it. */
    alarm((unsigned)UCSD_MIN(budget / UCSD_SECOND, INT_MAX) + 2);
    ucsd_load_config(&config);
    ucsd_identity_read_host(&here);
    fprintf(answer, "%s %s\n", here.host, ucsd_list_join(&addresses, &arena, " "));
    fflush(answer);
    ucsd_pieces_write(STDERR_FILENO, text, size);

    questions[question].answer(&node, &config, operands + FIRST_ARGUMENT, answer);
    bool succeeded = fclose(answer) == 0 && ucsd_pieces_write(STDERR_FILENO, text, size);
    free(text);
    return succeeded;
}

static int collect(const ucsd_arguments_t *arguments)
{
    for (size_t i = 0; i < UCSD_COUNT(questions); i++) {
        if (arguments->operand_count == FIRST_ARGUMENT + questions[i].argument_count &&
            strcmp(arguments->operands[QUESTION], questions[i].name) == 0) {
            return send_answer(i, arguments->operands) ? EXIT_SUCCESS : EXIT_FAILURE;
        }
    }
    return ucsd_usage_error(
        &ucsd_collector_command,
        "only ucs-debug itself, of this version, calls " UCSD_COLLECTOR_COMMAND);
}

const ucsd_subcommand_t ucsd_collector_command = {
    .name = UCSD_COLLECTOR_COMMAND,
    .usage = "KIND KEY UID BUDGET QUESTION ARGUMENT...",
    .wraps_command = true,
    .run = collect,
};
