#include "job/pulse.h"

#include "base/text.h"
#include "capture/processes.h"
#include "protocol/mpi_state.h"
#include "remote/os.h"
#include "unwind/maps.h"

/* The address of the layer's state, or 0. */
static uint64_t find_state(int maps)
{
    ucsd_maps_reader_t reader;
    ucsd_mapping_t mapping;

    ucsd_maps_init(&reader, maps, &mapping);
    while (ucsd_maps_next(&reader, &mapping)) {
        if (strcmp(mapping.path, "/memfd:" UCSD_MPI_STATE_NAME) == 0) {
            return mapping.range.end;
        }
    }
    return 0;
}

/* Only the head and the threads' places that are in use, which for most ranks is one page. */
static bool copy_threads(pid_t pid, ucsd_mpi_state_t *state)
{
    const size_t head_size = offsetof(ucsd_mpi_state_t, threads);
    ucsd_process_files_t files = ucsd_os.open_files(pid);
    uint64_t address = files.memory >= 0 ? find_state(files.maps) : 0;
    bool is_copied = address != 0 && ucsd_read_at(files.memory, address, state, head_size) &&
                     state->size == sizeof(*state) && state->version == UCSD_PROTOCOL_VERSION &&
                     state->thread_count <= UCSD_MPI_THREADS &&
                     ucsd_read_at(files.memory, address + head_size, state->threads,
                                  state->thread_count * sizeof(*state->threads));

    ucsd_process_files_close(files);
    return is_copied;
}

ucsd_list_t ucsd_pulses_take(const ucsd_list_t *ranks, ucsd_arena_t *arena)
{
    ucsd_mpi_state_t *state = ucsd_checked(ucsd_pages_alloc(sizeof(*state)));
    ucsd_list_t pulses = {0};

    UCSD_FOR_EACH (const ucsd_process_t, rank, ranks) {
        if (!copy_threads(rank->identity.pid, state)) {
            continue;
        }

        ucsd_pulse_t *pulse = UCSD_NEW(arena, ucsd_pulse_t);
        pulse->rank = rank->identity.rank;
        for (const ucsd_mpi_thread_t *thread = state->threads;
             thread < state->threads + state->thread_count; thread++) {
            pulse->completed += thread->completed + thread->nested;
            pulse->polls += thread->polls;
            pulse->is_inside |= thread->tid != 0 && thread->frame != 0;
            pulse->has_polled |= thread->tid != 0 && thread->polled_in == thread->completed + 1;
        }
        ucsd_list_add(&pulses, arena, pulse);
    }
    ucsd_pages_free(state, sizeof(*state));
    return pulses;
}

void ucsd_pulses_write(const ucsd_list_t *pulses, FILE *stream)
{
    fputs("pulses\n", stream);
    UCSD_FOR_EACH (const ucsd_pulse_t, pulse, pulses) {
        fprintf(stream, "%d %lu %lu %d %d\n", pulse->rank, pulse->completed, pulse->polls,
                pulse->is_inside, pulse->has_polled);
    }
}

void ucsd_pulses_parse(const char *text, ucsd_list_t *pulses, ucsd_arena_t *arena)
{
    ucsd_list_t lines = ucsd_list_split(text, arena, "\n");

    UCSD_FOR_EACH (const char, line, &lines) {
        uint64_t fields[5];
        size_t count = 0;

        while (count < UCSD_COUNT(fields) && ucsd_parse_number(&line, 10, &fields[count])) {
            line += *line == ' ';
            count++;
        }
        if (count == UCSD_COUNT(fields)) {
            ucsd_pulse_t *pulse = UCSD_NEW(arena, ucsd_pulse_t);

            *pulse = (ucsd_pulse_t){(int)fields[0], fields[1], fields[2], fields[3], fields[4]};
            ucsd_list_add(pulses, arena, pulse);
        }
    }
}
