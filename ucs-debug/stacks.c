/* ucs-debug stacks */
#include "cli.h"
#include "inspect/proc.h"
#include "remote/remote.h"
#include "report/capture.h"
#include "report/core_record.h"
#include "report/json.h"
#include "report/text.h"

#include <strings.h>

enum {
    FLAG_FORMAT,
    FLAG_CORE
};

typedef struct {
    ucsd_config_t config;
    ucsd_resolver_t resolver;
    ucsd_vector_t records;
    ucsd_output_t output;
    bool is_json;
} session_t;

/* Text is printed at once, while the record's mappings exist; JSON is one document at the end. */
static void add_record(session_t *session, ucsd_record_t *record, const char *heading)
{
    ucsd_output_t remarks = {.fd = STDERR_FILENO, .prefix = "ucs-debug: "};

    ucsd_note_missing_lines(record);
    if (!session->is_json) {
        if (session->records.count > 0) {
            ucsd_output_line(&session->output, "%s", "");
        }
        ucsd_output_line(&session->output, "%s", heading);
        if (record->headline != NULL) {
            ucsd_output_line(&session->output, "%s", record->headline);
        }
        ucsd_print_record(&session->output, record, session->config.report_detail);
    }
    ucsd_print_notes(&remarks, record);
    record->mappings = NULL;
    if (ucsd_vector_push(&session->records, record) == NULL) {
        ucsd_record_release(record);
    }
}

/* Ctrl-Z must not leave the process stopped for as long as we are. */
static void allow_suspension(bool is_allowed)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTSTP);
    sigprocmask(is_allowed ? SIG_UNBLOCK : SIG_BLOCK, &signals, NULL);
}

static bool read_process(session_t *session, pid_t pid)
{
    UCSD_AUTO(ucsd_remote_cleanup) ucsd_remote_t *remote = NULL;
    ucsd_record_t record;

    allow_suspension(false);
    ucs_status_t status = ucsd_remote_attach(pid, UCSD_ALL_THREADS, &remote);
    if (status != UCS_OK) {
        allow_suspension(true);
        ucsd_proc_explain_refusal(pid, status);
        return false;
    }

    ucsd_record_init(&record);
    ucsd_capture_t capture = ucsd_capture_begin(&record, ucsd_remote_space(remote));
    ucsd_capture_remote(&capture, remote);
    ucsd_remote_resume(remote);
    allow_suspension(true);

    ucsd_capture_finish(&capture, &session->resolver);
    ucsd_capture_describe(&record);
    ucsd_proc_identify(pid, &record.identity);
    record.mappings = &remote->process.mappings;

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
    ucsd_record_t record;

    if (ucsd_core_open(&core, path, executable) != UCS_OK) {
        return false;
    }
    if (executable != NULL && access(executable, R_OK) != 0) {
        ucsd_warn("cannot open the executable '%s': %s", executable, strerror(errno));
        return false;
    }

    ucsd_record_init(&record);
    ucsd_record_core(&record, &core, path, &session->resolver);
    add_record(session, &record,
               ucsd_record_text(&record, "Core of process %d: %s", core.pid,
                                record.executable ?: "unknown"));
    return true;
}

static pid_t parse_pid(const char *text)
{
    uint64_t pid;

    text += strspn(text, " ");
    return ucsd_parse_number(&text, 10, &pid) && text[strspn(text, " \r")] == '\0' && pid <= INT_MAX
               ? (pid_t)pid
               : 0;
}

static int check_usage(const ucsd_arguments_t *arguments, const char *format)
{
    if (strcasecmp(format, "text") != 0 && strcasecmp(format, "json") != 0) {
        return ucsd_usage_error(&ucsd_stacks_command, "bad format '%s': expected text or json",
                                format);
    }
    if (arguments->values[FLAG_CORE] != NULL) {
        return arguments->operand_count <= 1
                   ? EXIT_SUCCESS
                   : ucsd_usage_error(&ucsd_stacks_command, "a core has one executable");
    }
    for (char **operand = arguments->operands; *operand != NULL; operand++) {
        if (parse_pid(*operand) == 0) {
            return ucsd_usage_error(&ucsd_stacks_command, "'%s' is not a process id", *operand);
        }
    }
    return arguments->operand_count > 0
               ? EXIT_SUCCESS
               : ucsd_usage_error(&ucsd_stacks_command,
                                  "name a process, or a core file with --core");
}

static int stacks(const ucsd_arguments_t *arguments)
{
    const char *format = arguments->values[FLAG_FORMAT] ?: "text";
    session_t session = {.resolver = {.config = &session.config, .executable = -1},
                         .records = UCSD_VECTOR_OF(ucsd_record_t),
                         .output = ucsd_standard_output(),
                         .is_json = strcasecmp(format, "json") == 0};
    bool succeeded = true;

    if (check_usage(arguments, format) != EXIT_SUCCESS) {
        return UCSD_EXIT_USAGE;
    }

    ucsd_load_config(&session.config);
    if (arguments->values[FLAG_CORE] != NULL) {
        succeeded = read_core(&session, arguments->values[FLAG_CORE], arguments->operands[0]);
    } else {
        for (char **operand = arguments->operands; *operand != NULL; operand++) {
            succeeded &= read_process(&session, parse_pid(*operand));
        }
    }
    if (session.is_json && session.records.count > 0) {
        session.output.is_stuck =
            !ucsd_json_write(STDOUT_FILENO, session.records.items, session.records.count);
    }
    if (session.output.is_stuck) {
        ucsd_warn("cannot write the result");
    }

    for (size_t i = 0; i < session.records.count; i++) {
        ucsd_record_release(ucsd_vector_at(&session.records, i));
    }
    ucsd_vector_release(&session.records);
    ucsd_resolver_release(&session.resolver);
    return succeeded && !session.output.is_stuck ? EXIT_SUCCESS : EXIT_FAILURE;
}

const ucsd_subcommand_t ucsd_stacks_command = {
    .name = "stacks",
    .summary = "Print the stacks of running processes, or of a core file",
    .usage = "[--format text|json] (PID... | --core FILE [EXECUTABLE])",
    .details =
        "A process is stopped only while its stacks are walked, and need not have loaded the\n"
        "library. Threads with the same stack are shown once.\n\n"
        "  ucs-debug stacks 4121 4122\n"
        "  ucs-debug stacks --core core.4121 ./app\n",
    .flags = {{"format", 0, "text|json", "JSON is the format of saved records."},
              {"core", 0, "FILE", "A core file, from the kernel or from gcore."}},
    .options = (const char *const[]){"REPORT_DETAIL", "SYMBOLIZER", "DEBUG_DIRS", NULL},
    .run = stacks,
};
