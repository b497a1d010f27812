/* Causes in the Python interpreter. */
#include "analyze/rules/rules.h"

/*
 * An interpreter that is shutting down ends any other thread that asks for its lock, with
 * pthread_exit(). That unwinds the thread's stack, which C++ answers with std::terminate().
 */
static const char *test_python_shutdown(const ucsd_evidence_t *evidence)
{
    const ucsd_trace_t *trace = ucsd_record_trace(evidence->record);

    if (!ucsd_has_aborted(evidence) || !ucsd_trace_has_function(trace, "PyThread_exit_thread")) {
        return NULL;
    }
    return "a thread was still at work when Python shut down";
}

const ucsd_rule_t ucsd_rule_python_shutdown = {
    .name = "python-shutdown",
    .needs = UCSD_SOURCE_LOG,
    .test = test_python_shutdown,
    .remedy = "stop it first (in PyTorch, with destroy_process_group()), and check that the "
              "program was meant to end here",
};
