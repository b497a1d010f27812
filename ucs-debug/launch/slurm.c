/* Slurm's srun. It forwards the whole environment, unless --export or the batch job limits it. */
#include "base/text.h"
#include "launch/hosts.h"
#include "launch/news.h"
#include "launch/path.h"
#include "launch/running.h"
#include "protocol/launchers.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define STEP_NAME "ucs-debug"

/* How long Slurm waits for a step that it has aborted. */
#define ENDING_TIME (32 * UCSD_SECOND)

static const ucsd_syntax_t syntax = {
    (const char *const[]){"export", "n",        "N",      "c",      "w",           "x",
                          "p",      "J",        "A",      "o",      "e",           "i",
                          "D",      "job-name", "prolog", "epilog", "task-prolog", "task-epilog",
                          "jobid",  "output",   "error",  NULL},
    (const char *const[]){NULL},
    UCSD_NAMES("overlap", "label", "l"),
};

static const char *extend(ucsd_command_t *command, const char *list)
{
    if (strcasecmp(list, "ALL") == 0) {
        return list;
    }
    return ucsd_command_extend_list(command, strcasecmp(list, "NONE") == 0 ? NULL : list, ',');
}

static void prepare(ucsd_command_t *command)
{
    static const char *const variables[] = {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"};

    for (ucsd_option_cursor_t at = {0}; ucsd_command_next_option(command, &syntax, &at);) {
        if (ucsd_starts_with(at.name, "export=")) {
            ucsd_command_insert(command, at.index + 1, at.name + strlen("export="));
            ucsd_command_set(command, at.index, "--export");
            at.name = "export";
        }
        if (strcmp(at.name, "export") == 0) {
            ucsd_command_set(command, at.index + 1,
                             extend(command, ucsd_command_get(command, at.index + 1)));
        }
    }
    for (size_t i = 0; i < UCSD_COUNT(variables); i++) {
        const char *list = getenv(variables[i]);
        if (list != NULL) {
            setenv(variables[i], extend(command, list), 1);
        }
    }
}

/* Without a place of its own, stderr goes where stdout does. */
static bool hides_stderr(const ucsd_command_t *command)
{
    const char *output = getenv("SLURM_STDOUTMODE");
    const char *error = getenv("SLURM_STDERRMODE");

    for (ucsd_option_cursor_t at = {0}; ucsd_command_next_option(command, &syntax, &at);) {
        bool is_short = ucsd_command_get(command, at.index)[1] != '-';
        const char *value = is_short && at.name[0] != '\0' && at.name[1] != '\0'
                                ? at.name + 1
                                : ucsd_option_value(command, &at);

        output = (is_short ? at.name[0] == 'o' : ucsd_option_is(&at, UCSD_NAMES("output")))
                     ? value
                     : output;
        error = (is_short ? at.name[0] == 'e' : ucsd_option_is(&at, UCSD_NAMES("error"))) ? value
                                                                                          : error;
    }
    return strcasecmp(error ?: output ?: "all", "all") != 0;
}

/* @a name, such as " Name=", in a line of `scontrol --oneliner`. */
static const char *field_of(const char *line, const char *name, ucsd_arena_t *arena)
{
    const char *at = strstr(ucsd_strf(arena, " %s", line), name);

    return at != NULL
               ? ucsd_strf(arena, "%.*s", (int)strcspn(at + strlen(name), " "), at + strlen(name))
               : "";
}

/* The numbered step that this srun started, or without one the latest; or NULL. */
static const char *find_step(ucsd_launch_t *launch, const char *id)
{
    ucsd_list_t steps = ucsd_list_split(
        ucsd_ask_slurm(launch, UCSD_NAMES("scontrol", "--oneliner", "show", "step", id)),
        launch->arena, "\n");
    const char *latest = NULL;
    long latest_number = -1;
    ucsd_identity_t here;

    ucsd_identity_read_host(&here);
    UCSD_FOR_EACH (const char, step, &steps) {
        const char *number = strchr(field_of(step, " StepId=", launch->arena), '.') ?: ".";
        const char *owner = field_of(step, " SrunHost:Pid=", launch->arena);
        bool is_wanted = launch->pid == 0 ||
                         (ucsd_starts_with(owner, here.host) &&
                          ucsd_ends_with(owner, ucsd_strf(launch->arena, ":%d", launch->pid)));

        if (is_wanted && isdigit((unsigned char)number[1]) &&
            strtol(number + 1, NULL, 10) > latest_number &&
            strcmp(field_of(step, " Name=", launch->arena), STEP_NAME) != 0) {
            latest_number = strtol(number + 1, NULL, 10);
            latest = step;
        }
    }
    return latest;
}

static void copy_environment(ucsd_launch_t *launch)
{
    ucsd_launch_copy_environment(launch, UCSD_NAMES("SLURM_", "SRUN_", "SQUEUE_"));
    UCSD_FOR_EACH (const char, setting, &launch->first.environment) {
        if (ucsd_starts_with_one_of(setting,
                                    UCSD_NAMES("SLURM_CONF", "SLURM_JWT=", "SLURM_CLUSTERS="))) {
            ucsd_list_add(&launch->second.environment, launch->arena, setting);
        }
    }
}

/* An mpirun in the job has its daemons in a step, but its local ranks in none. */
static bool join_job(ucsd_launch_t *launch, const char *id, const char *step)
{
    const char *job = ucsd_strf(launch->arena, "%.*s", (int)strcspn(id, "."), id);
    const char *nodes =
        step != NULL && launch->pid != 0
            ? field_of(step, " NodeList=", launch->arena)
            : ucsd_ask_slurm(launch, UCSD_NAMES("squeue", "--noheader", "--states=R", "--format=%N",
                                                "--jobs", job));
    ucsd_list_t lines = ucsd_list_split(nodes, launch->arena, "\n");

    ucsd_hosts_add_slurm_list(launch, lines.count > 0 ? lines.items[0] : NULL);
    launch->key = step != NULL ? field_of(step, " StepId=", launch->arena) : job;
    ucsd_list_add_all(
        &launch->second.arguments, launch->arena,
        UCSD_NAMES(ucsd_strf(launch->arena, "--jobid=%s", job), ("--job-name=" STEP_NAME),
                   "--overlap", "--mem=0", "--cpus-per-task=1", "--cpu-bind=none", "--mpi=none",
                   "--input=none", "--chdir=/", "--export=ALL", "--kill-on-bad-exit=0"));
    return launch->hosts.count > 0;
}

static void examine(ucsd_launch_t *launch, const ucsd_command_t *command)
{
    const char *ids = ucsd_launch_getenv(launch, "SLURM_JOB_ID");

    copy_environment(launch);
    for (ucsd_option_cursor_t at = {0}; ucsd_command_next_option(command, &syntax, &at);) {
        ids = ucsd_option_is(&at, UCSD_NAMES("jobid")) ? ucsd_option_value(command, &at) : ids;
    }

    /* An srun that made its own allocation has its id only in its memory. */
    ucsd_list_t jobs = ucsd_list_split(
        ids
            ?: ucsd_ask_slurm(launch, UCSD_NAMES("squeue", "--noheader", "--states=R",
                                                 "--format=%A", "--sort=-i", "--user",
                                                 ucsd_strf(launch->arena, "%u", launch->user))),
        launch->arena, "\n");
    launch->key = "none";
    UCSD_FOR_EACH (const char, job, &jobs) {
        const char *step = find_step(launch, job);

        if (step != NULL || ids != NULL) {
            join_job(launch, job, step);
            return;
        }
    }
    launch->second.executable = NULL;
}

ucsd_launch_t *ucsd_launch_of_slurm_job(const char *id, ucsd_arena_t *arena)
{
    ucsd_launch_t *launch = UCSD_NEW(arena, ucsd_launch_t);
    char *srun = UCSD_NEW_ARRAY(arena, char, PATH_MAX);

    if (id == NULL || !ucsd_find_program("srun", srun, PATH_MAX)) {
        return NULL;
    }
    *launch = (ucsd_launch_t){.arena = arena,
                              .launcher = &ucsd_slurm,
                              .user = geteuid(),
                              .kind = ucsd_slurm.kind,
                              .first.executable = srun,
                              .second.executable = srun};
    ucsd_list_add_all(&launch->first.environment, arena, (const char *const *)environ);
    ucsd_list_add(&launch->second.arguments, arena, srun);
    copy_environment(launch);

    const char *step = find_step(launch, id);
    return (step != NULL || strchr(id, '.') == NULL) && join_job(launch, id, step) ? launch : NULL;
}

static void place(const ucsd_launch_t *launch, const ucsd_list_t *hosts, ucsd_list_t *arguments)
{
    ucsd_list_add(arguments, launch->arena, "--ntasks-per-node=1");
    if (hosts->count > 0) {
        const char *count = ucsd_strf(launch->arena, "%zu", hosts->count);

        ucsd_list_add_all(arguments, launch->arena,
                          UCSD_NAMES("--nodes", count, "--ntasks", count, "--nodelist",
                                     ucsd_list_join(hosts, launch->arena, ",")));
    }
}

static bool owns(const char *key, const ucsd_process_t *process, ucsd_arena_t *arena)
{
    const char *job = ucsd_environment_get(&process->environment, "SLURM_JOB_ID") ?: "";
    const char *step = ucsd_environment_get(&process->environment, "SLURM_STEP_ID");

    return step != NULL && strchr(key, '.') != NULL
               ? strcmp(key, ucsd_strf(arena, "%s.%s", job, step)) == 0
               : strlen(job) == strcspn(key, ".") && ucsd_starts_with(key, job);
}

/* "srun: error: n3: task 4: Killed", or "Out Of Memory", or "Exited with exit code 137" */
static ucsd_news_t read_news(const char *line, ucsd_obituary_t *obituary)
{
    ucsd_ending_t *ending = &obituary->ending;
    const char *how = strrchr(line, ':');
    int status;

    bool is_ending_job = ucsd_now() < obituary->ending_job_until;

    *obituary = (ucsd_obituary_t){.ending.may_be_launchers = is_ending_job,
                                  .ending_job_until = obituary->ending_job_until};
    if (ucsd_starts_with(line, "srun: ") &&
        (strstr(line, "Job step aborted") != NULL || strstr(line, "Terminating StepId") != NULL)) {
        obituary->ending_job_until = ucsd_deadline(ENDING_TIME);
    }
    if (ucsd_starts_with(line, "srun: error: task ") && strstr(line, "launch failed") != NULL) {
        *ending = (ucsd_ending_t){.rank = -1, .status = EXIT_FAILURE};
        return UCSD_NEWS_ENDING;
    }
    if (!ucsd_starts_with(line, "srun: error: ") ||
        !(ucsd_number_after(line, ": task ", &ending->rank) ||
          ucsd_number_after(line, ": tasks ", &ending->rank))) {
        return UCSD_NEWS_NONE;
    }

    ucsd_word_after(line, "error: ", obituary->host, sizeof(obituary->host));
    ending->is_out_of_memory = strstr(how, "Out Of Memory") != NULL;
    ending->signal = ending->is_out_of_memory ? SIGKILL : 0;
    for (int signo = 1; signo < SIGRTMIN && ending->signal == 0; signo++) {
        ending->signal = ucsd_starts_with(how + strspn(how, ": "), strsignal(signo)) ? signo : 0;
    }
    if (ucsd_number_after(how, "exit code ", &status)) {
        ucsd_ending_set_status(ending, status);
    }
    return ending->signal != 0 || ending->status != 0 ? UCSD_NEWS_ENDING : UCSD_NEWS_NONE;
}

const ucsd_launcher_t ucsd_slurm = {
    "slurm", UCSD_NAMES(UCSD_SLURM_NAMES), prepare, hides_stderr, examine, place, owns, read_news};
