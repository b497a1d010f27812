/* ucs-debug stacks --job */
#include "analyze/conclude.h"
#include "cli/stacks.h"
#include "job/survey.h"
#include "launch/running.h"

#include <ctype.h>

#define SAMPLE_GAP UCSD_SECOND

static ucsd_launch_t *find_by_pid(pid_t pid, ucsd_arena_t *arena, bool *is_explained_p)
{
    ucsd_list_t launchers = pid > 0 ? ucsd_find_launchers(pid, arena) : (ucsd_list_t){0};

    *is_explained_p = launchers.count > 1;
    if (launchers.count > 1) {
        ucsd_warn("pid %d has started %zu jobs; name the launcher of one:", pid, launchers.count);
        UCSD_FOR_EACH (const ucsd_process_t, launcher, &launchers) {
            ucsd_warn("  %d  %s", launcher->identity.pid,
                      ucsd_list_join(&launcher->arguments, arena, " "));
        }
    }
    return launchers.count == 1
               ? ucsd_launch_of_process(((ucsd_process_t *)launchers.items[0])->identity.pid, arena)
               : NULL;
}

/* A number is a pid if a launcher is at or below that pid, and else a job of Slurm's. */
static ucsd_launch_t *find_launch(const char *name, ucsd_arena_t *arena)
{
    pid_t pid = ucsd_parse_pid(name);
    bool is_explained;
    ucsd_launch_t *launch = find_by_pid(pid, arena, &is_explained);

    if (launch != NULL || is_explained ||
        (launch = ucsd_launch_of_slurm_job(ucsd_slurm_id(name, arena), arena)) != NULL) {
        return launch;
    }

    const ucsd_process_t *process = ucsd_process_read(arena, pid);
    if (process != NULL) {
        ucsd_warn("pid %d (%s) is not a launcher that ucs-debug knows, and has started none", pid,
                  process->executable);
        ucsd_warn(
            "try: the pid of Open MPI's mpirun, hydra's mpiexec, srun or torchrun; or `ucs-debug "
            "stacks PID...` on each node");
    } else {
        ucsd_warn("'%s' is neither a process of yours on this node nor a running Slurm job", name);
    }
    return NULL;
}

const char *ucsd_slurm_id(const char *name, ucsd_arena_t *arena)
{
    name += strspn(name, " ");
    name += strncasecmp(name, "slurm:", strlen("slurm:")) == 0 ? strlen("slurm:") : 0;

    size_t length = strspn(name, "0123456789._+");
    return length > 0 && isdigit((unsigned char)name[0]) &&
                   name[length + strspn(name + length, " \r")] == '\0'
               ? ucsd_strf(arena, "%.*s", (int)length, name)
               : NULL;
}

int ucsd_show_job(const char *name, const ucsd_config_t *config, const ucsd_format_t *format)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    UCSD_AUTO(ucsd_survey_finish)
    ucsd_survey_t survey = {.launch = find_launch(name, &arena),
                            .budget = UCSD_MIN(config->report_timeout, 3600 * UCSD_SECOND) / 5 * 4};
    UCSD_AUTO(ucsd_job_release) ucsd_job_t job;

    ucsd_job_init(&job, config);
    if (survey.launch == NULL) {
        return EXIT_FAILURE;
    }

    /* Its launcher would run with the job's own environment, which its owner chooses. */
    if (survey.launch->user != geteuid()) {
        ucsd_warn("that job belongs to another user (uid %u); run this command as that user",
                  survey.launch->user);
        return EXIT_FAILURE;
    }

    signal(SIGCHLD, SIG_DFL);
    ucsd_catch_interruptions();
    ucsd_survey_sample(&survey, &job, SAMPLE_GAP);
    ucsd_survey_name(&survey, &job);
    ucsd_job_conclude(&job);
    if (job.groups.count == 0) {
        ucsd_warn("no rank of the job could be %s",
                  job.located_count > 0 ? "read" : "found; it may be starting or ending");
        UCSD_FOR_EACH (const ucsd_note_t, note, &job.notes) {
            ucsd_warn("%s", note->text);
        }
        return EXIT_FAILURE;
    }
    format->render(&job, stdout);
    fflush(stdout);
    return ucsd_is_interrupted ? 128 + ucsd_is_interrupted : EXIT_SUCCESS;
}
