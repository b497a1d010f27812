#include "capture/core_record.h"

#include "capture/capture.h"
#include "unwind/module.h"

static void describe_signal(ucsd_record_t *record, const siginfo_t *info)
{
    char buffer[UCSD_LINE_MAX];
    ucsd_text_t text = ucsd_text_init(buffer, sizeof(buffer));

    /* gcore records the signal with which it stopped the process. */
    if (info->si_signo <= 0 || info->si_signo == SIGSTOP) {
        return;
    }
    record->kind = UCSD_VERDICT_CRASH;
    record->signal = ucsd_arena_copy(&record->arena, info, sizeof(*info));
    ucsd_signal_describe(&text, info, record->identity.pid);
    record->headline = ucsd_record_text(record, "Caught %s", buffer);
}

static void check_executable(ucsd_record_t *record, ucsd_core_t *core)
{
    const ucsd_module_t *program = ucsd_module_at(&core->space, core->entry_point);
    const char *file = core->executable ?: record->executable;
    UCSD_AUTO(ucsd_fd_cleanup) int fd = file != NULL ? ucsd_open(file) : -1;
    char build_id[UCSD_BUILD_ID_SIZE];

    if (program != NULL && fd >= 0 && !ucsd_module_matches_file(program, fd)) {
        ucsd_file_build_id(fd, build_id);
        ucsd_record_note(record,
                         "%s is not the executable that made this core, and is not used: "
                         "its build-id differs (%s, but the core has %s)",
                         file, build_id[0] != '\0' ? build_id : "none",
                         program->build_id[0] != '\0' ? program->build_id : "none");
    }
}

void ucsd_record_core(ucsd_record_t *record, ucsd_core_t *core, const char *path,
                      ucsd_resolver_t *resolver)
{
    ucsd_capture_t capture = ucsd_capture_begin(record, &core->space, &core->mappings, 0);

    record->identity.pid = core->pid;
    record->executable = ucsd_arena_strdup(&record->arena, ucsd_core_program(core));
    for (size_t i = 0; i < core->threads.count; i++) {
        const ucsd_core_thread_t *thread = ucsd_vector_at(&core->threads, i);
        ucsd_capture_thread(&capture, thread->tid, &thread->regs);
        if (thread->has_fp_regs) {
            ucsd_capture_fp_regs(&capture, &thread->fp_regs);
        }
    }
    describe_signal(record, &core->info);
    ucsd_capture_finish(&capture, resolver);
    ucsd_run_probes(&capture, UCSD_PROBE_LAST);

    check_executable(record, core);
    if (core->size < core->expected_size) {
        ucsd_record_note(record,
                         "%s is truncated: it has %lu of %lu bytes, so frames may be missing; "
                         "raise `ulimit -c`, or free disk space",
                         path, core->size, core->expected_size);
    }
}
