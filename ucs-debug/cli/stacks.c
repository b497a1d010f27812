/* ucs-debug stacks */
#include "cli/stacks.h"

#include "analyze/causes.h"
#include "analyze/conclude.h"
#include "capture/capture.h"
#include "capture/core_record.h"
#include "capture/proc.h"
#include "capture/processes.h"
#include "model/merge.h"
#include "model/openmp.h"
#include "model/trace.h"
#include "remote/remote.h"
#include "render/process_text.h"

enum {
    FLAG_FORMAT,
    FLAG_CORE,
    FLAG_JOB
};

typedef struct {
    ucsd_job_t job;
    ucsd_output_t output;
    bool is_text;
} session_t;

/* Text has every thread and is printed at once; the other formats show one job at the end. */
static void add_record(session_t *session, ucsd_record_t *record, const char *heading)
{
    ucsd_output_t remarks = {.fd = STDERR_FILENO, .prefix = "ucs-debug: "};

    ucsd_note_missing_lines(record);
    if (session->is_text) {
        if (session->job.processes.count > 0) {
            ucsd_output_line(&session->output, "%s", "");
        }
        ucsd_output_line(&session->output, "%s", heading);
        if (record->headline != NULL) {
            ucsd_output_line(&session->output, "%s", record->headline);
        }
        ucsd_print_record(&session->output, record, session->job.resolver.config->report_detail);
        ucsd_print_binding(&session->output, record);
    }
    ucsd_print_notes(&remarks, record);
    ucsd_job_add_process(&session->job, record);
}

static bool read_process(session_t *session, pid_t pid)
{
    UCSD_AUTO(ucsd_remote_cleanup) ucsd_remote_t *remote = NULL;
    UCSD_AUTO(ucsd_record_release) ucsd_record_t record;

    ucsd_record_init(&record);
    ucsd_identity_read_host(&record.identity);

    ucs_status_t status = ucsd_capture_process(&record, pid, &session->job.resolver, &remote);
    if (status != UCS_OK) {
        ucsd_refusal_t refusal = ucsd_proc_refusal(pid, status, &record.arena);
        ucsd_output_t errors = {.fd = STDERR_FILENO};

        ucsd_warn("%s: cannot attach to pid %d", record.identity.host, pid);
        ucsd_output_line(&errors, "  cause: %s", refusal.cause);
        ucsd_output_line(&errors, "  try:   %s", refusal.remedy);
        return false;
    }

    const ucsd_process_t *process =
        ucsd_process_read(&record.arena, ucsd_record_thread(&record, 0)->tid);
    record.identity = process != NULL ? process->identity : record.identity;
    record.identity.pid = pid;

    const char *rank = ucsd_record_text(&record, ", rank %d", record.identity.rank);
    add_record(session, &record,
               ucsd_record_text(&record, "Process %d on %s%s: %s", pid, record.identity.host,
                                record.identity.in_job ? rank : "",
                                record.executable ?: "unknown"));
    return true;
}

static bool read_core(session_t *session, const char *path, const char *executable)
{
    UCSD_AUTO(ucsd_core_close) ucsd_core_t core;

    if (ucsd_core_open(&core, path, executable) != UCS_OK) {
        return false;
    }
    if (executable != NULL && access(executable, R_OK) != 0) {
        ucsd_warn("cannot open the executable '%s': %s", executable, strerror(errno));
        return false;
    }

    UCSD_AUTO(ucsd_record_release) ucsd_record_t record;
    ucsd_record_init(&record);
    ucsd_record_core(&record, &core, path, &session->job.resolver);
    ucsd_find_cause(&(ucsd_evidence_t){&record, &core.space, UCSD_SOURCE_CORE,
                                       session->job.resolver.config->report_variables});
    ucsd_record_join_parallel_region(&record);
    add_record(session, &record,
               ucsd_record_text(&record, "Core of process %d: %s", core.pid,
                                record.executable ?: "unknown"));
    return true;
}

pid_t ucsd_parse_pid(const char *text)
{
    uint64_t pid;

    text += strspn(text, " ");
    return ucsd_parse_number(&text, 10, &pid) && text[strspn(text, " \r")] == '\0' && pid <= INT_MAX
               ? (pid_t)pid
               : 0;
}

static int check_usage(const ucsd_arguments_t *arguments)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    const char *job = arguments->values[FLAG_JOB];

    if (job != NULL && (arguments->operand_count > 0 || arguments->values[FLAG_CORE] != NULL)) {
        return ucsd_usage_error(&ucsd_stacks_command, "--job goes with no process and no core");
    }
    if (job != NULL) {
        return ucsd_slurm_id(job, &arena) != NULL
                   ? EXIT_SUCCESS
                   : ucsd_usage_error(&ucsd_stacks_command,
                                      "'%s' is neither a process id nor a job id", job);
    }
    if (arguments->values[FLAG_CORE] != NULL) {
        return arguments->operand_count <= 1
                   ? EXIT_SUCCESS
                   : ucsd_usage_error(&ucsd_stacks_command, "a core has one executable");
    }
    for (char **operand = arguments->operands; *operand != NULL; operand++) {
        if (ucsd_parse_pid(*operand) == 0) {
            return ucsd_usage_error(&ucsd_stacks_command, "'%s' is not a process id", *operand);
        }
    }
    return arguments->operand_count > 0
               ? EXIT_SUCCESS
               : ucsd_usage_error(&ucsd_stacks_command,
                                  "name a process, a job with --job, or a core file with --core");
}

static int stacks(const ucsd_arguments_t *arguments)
{
    const ucsd_format_t *format = ucsd_find_format(arguments->values[FLAG_FORMAT] ?: "text");
    session_t session = {.output = ucsd_standard_output()};
    ucsd_config_t config;
    bool succeeded = true;

    if (format == NULL) {
        return ucsd_usage_error(&ucsd_stacks_command,
                                "bad format '%s': expected " UCSD_FORMAT_NAMES,
                                arguments->values[FLAG_FORMAT]);
    }
    if (check_usage(arguments) != EXIT_SUCCESS) {
        return UCSD_EXIT_USAGE;
    }

    ucsd_load_config(&config);
    if (arguments->values[FLAG_JOB] != NULL) {
        return ucsd_show_job(arguments->values[FLAG_JOB], &config, format);
    }

    ucsd_job_init(&session.job, &config);
    session.job.is_selection = session.job.keeps_healthy = true;
    session.job.keeps_threads = false; /* each process is shown with all of its own */
    session.job.folds &= strcmp(format->name, "json") != 0;
    session.is_text = strcmp(format->name, "text") == 0;
    if (arguments->values[FLAG_CORE] != NULL) {
        succeeded = read_core(&session, arguments->values[FLAG_CORE], arguments->operands[0]);
    } else {
        for (char **operand = arguments->operands; *operand != NULL; operand++) {
            succeeded &= read_process(&session, ucsd_parse_pid(*operand));
        }
    }
    if (!session.is_text && session.job.processes.count > 0) {
        ucsd_job_conclude(&session.job);
        format->render(&session.job, stdout);
    }
    if (session.output.is_stuck) {
        ucsd_warn("cannot write the result");
    }
    ucsd_job_release(&session.job);
    return succeeded && !session.output.is_stuck ? EXIT_SUCCESS : EXIT_FAILURE;
}

const ucsd_subcommand_t ucsd_stacks_command = {
    .name = "stacks",
    .summary = "Print the stacks of a running job, of processes, or of a core file",
    .usage =
        "[--format " UCSD_FORMAT_NAMES "] (PID... | --job LAUNCHER_PID | --core FILE [EXECUTABLE])",
    .details =
        "A process is stopped only while its stacks are walked, and need not have loaded the\n"
        "library. Threads with the same stack are shown once, and a job's ranks as one tree.\n",
    .examples = "ucs-debug stacks --job $(pgrep -n mpirun)\n"
                "ucs-debug stacks 4121 4122\n"
                "ucs-debug stacks --core core.4121 ./app\n",
    .flags = {{"format", 0, UCSD_FORMAT_NAMES, "JSON is the format of saved records."},
              {"core", 0, "FILE", "A core file, from the kernel or from gcore."},
              {"job", 0, "LAUNCHER_PID",
               "The pid of mpirun, mpiexec, srun or a script above one; or a Slurm JOB[.STEP]."}},
    .options = (const char *const[]){"REPORT_DETAIL", "REPORT_VARIABLES", "REPORT_TIMEOUT",
                                     "SYMBOLIZER", "DEBUG_DIRS", "CACHE_DIR", NULL},
    .run = stacks,
};
