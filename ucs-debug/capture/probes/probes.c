#include "capture/probes/probes.h"

#include "capture/probes/interruption.h"
#include "capture/probes/mpi_state.h"
#include "capture/probes/mpi_wait.h"
#include "capture/python/probe.h"

enum {
    NEEDS_MEMORY = 1 << 0,
    NEEDS_PROCESS = 1 << 1 /* one that exists, so not a core */
};

static void probe_mpi_state(const ucsd_capture_t *capture)
{
    ucsd_record_t *record = capture->record;

    record->mpi = ucsd_mpi_view_read(capture->space, record->mappings, &record->arena);
}

static void probe_mpi_wait(const ucsd_capture_t *capture)
{
    if (capture->record->mpi != NULL) {
        ucsd_choose_wait(capture->record);
    }
}

static const struct {
    ucsd_probe_t *run;
    ucsd_probe_phase_t phase;
    unsigned needs;
} probes[] = {
    {probe_mpi_state, UCSD_PROBE_HELD, NEEDS_MEMORY},
    {ucsd_probe_python, UCSD_PROBE_HELD, NEEDS_MEMORY},
    {ucsd_probe_modules, UCSD_PROBE_RESUMED, NEEDS_MEMORY},
    {ucsd_probe_interruption, UCSD_PROBE_RESUMED, NEEDS_PROCESS},
    {ucsd_probe_paths, UCSD_PROBE_RESUMED, NEEDS_PROCESS},
    {probe_mpi_wait, UCSD_PROBE_NAMED, NEEDS_MEMORY},
    {ucsd_probe_values, UCSD_PROBE_NAMED, NEEDS_MEMORY},
    /* After the values, for which each native frame needs its own caller. */
    {ucsd_probe_python_frames, UCSD_PROBE_NAMED, NEEDS_MEMORY},
    {ucsd_probe_last_words, UCSD_PROBE_NAMED, NEEDS_MEMORY},
    {ucsd_probe_printed_error, UCSD_PROBE_NAMED, NEEDS_MEMORY | NEEDS_PROCESS},
    {ucsd_probe_topology, UCSD_PROBE_LAST, NEEDS_PROCESS},
};

void ucsd_run_probes(const ucsd_capture_t *capture, ucsd_probe_phase_t phase)
{
    unsigned has =
        (capture->space != NULL ? NEEDS_MEMORY : 0) | (capture->pid != 0 ? NEEDS_PROCESS : 0);

    for (size_t i = 0; i < UCSD_COUNT(probes); i++) {
        if (probes[i].phase == phase && (probes[i].needs & ~has) == 0) {
            probes[i].run(capture);
        }
    }
}
