/* ucs-debug report */
#include "analyze/conclude.h"
#include "cli/cli.h"
#include "model/load.h"
#include "render/render.h"

static int report(const ucsd_arguments_t *arguments)
{
    const ucsd_format_t *format = ucsd_find_format(arguments->values[0] ?: "text");
    ucsd_config_t config;

    if (format == NULL) {
        return ucsd_usage_error(&ucsd_report_command,
                                "bad format '%s': expected " UCSD_FORMAT_NAMES,
                                arguments->values[0]);
    }
    if (arguments->operand_count == 0) {
        return ucsd_usage_error(&ucsd_report_command,
                                "name a directory of records, or their files");
    }

    UCSD_AUTO(ucsd_job_release) ucsd_job_t job;
    ucsd_load_config(&config);
    ucsd_job_init(&job, &config);
    job.keeps_healthy = true;

    ucsd_load_result_t result = ucsd_job_load(&job, arguments->operands, true);
    if (result.merged == 0) {
        ucsd_warn("there is no record to report%s",
                  result.skipped == 0 ? ": no *.json was found" : "");
        return EXIT_FAILURE;
    }
    if (result.skipped > 0) {
        ucsd_job_note(&job, "%zu of %zu files could not be used", result.skipped,
                      result.skipped + result.merged);
    }
    ucsd_job_conclude(&job);
    format->render(&job, stdout);
    return EXIT_SUCCESS;
}

const ucsd_subcommand_t ucsd_report_command = {
    .name = "report",
    .summary = "Merge saved records, and show them as one job",
    .usage = "[--format " UCSD_FORMAT_NAMES "] (DIR | FILE)...",
    .details =
        "Frames without a line are looked up again, so run it where the debug information is.\n"
        "A file that cannot be used is named and skipped.\n",
    .examples = "ucs-debug report ucs-debug-4077\n"
                "ucs-debug report --format dot crashes | dot -Tsvg > tree.svg\n",
    .flags = {{"format", 0, UCSD_FORMAT_NAMES, "JSON is the format of saved records."}},
    .options =
        (const char *const[]){"REPORT_DETAIL", "SYMBOLIZER", "DEBUG_DIRS", "CACHE_DIR", NULL},
    .run = report,
};
