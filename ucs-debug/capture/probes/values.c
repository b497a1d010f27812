/* The arguments and locals of the user's frames. */
#include "capture/probes/probes.h"
#include "capture/values/describe.h"
#include "capture/values/line.h"
#include "model/source.h"
#include "model/trace.h"

#define FRAMES_MAX    16 /* of one thread */
#define VARIABLES_MAX 64 /* of one frame */
#define FRAME_STEPS   200000
#define PATIENCE      (2 * UCSD_SECOND)

static ucsd_list_t read_variables(ucsd_scope_t *scope)
{
    ucsd_arena_t *arena = scope->reading->arena;
    ucsd_list_t dies = ucsd_scope_list(scope);
    ucsd_list_t variables = {0};

    UCSD_FOR_EACH (Dwarf_Die, die, &dies) {
        if (die_index == VARIABLES_MAX) {
            break;
        }

        ucsd_object_t object = ucsd_scope_read(scope, die);
        ucsd_variable_t *variable = UCSD_NEW(arena, ucsd_variable_t);
        variable->name = ucsd_keep(arena, dwarf_diename(die));
        variable->value = ucsd_describe_object(scope, &object);
        variable->is_argument = dwarf_tag(die) == DW_TAG_formal_parameter;
        ucsd_list_add(&variables, arena, variable);
    }
    return variables;
}

static void add_operands(ucsd_scope_t *scope, const ucsd_list_t *operands, ucsd_list_t *variables)
{
    UCSD_FOR_EACH (const ucsd_variable_t, operand, operands) {
        bool is_listed = false;

        UCSD_FOR_EACH (ucsd_variable_t, variable, variables) {
            if (ucsd_scope_same_name(scope, variable->name, operand->name)) {
                variable->is_on_line = is_listed = true;
            }
        }
        if (!is_listed) {
            ucsd_list_add(variables, scope->reading->arena, operand);
        }
    }
}

/* Returns what its line does. */
static ucsd_list_t read_frame(ucsd_reading_t *reading, ucsd_frame_t *frame)
{
    ucsd_line_use_t use = {0};
    ucsd_scope_t scope;

    reading->steps_left = FRAME_STEPS;
    if (!ucsd_scope_open(&scope, reading, frame)) {
        return use.accesses;
    }

    const char *line = ucsd_source_statement(frame, reading->arena);
    if (line != NULL) {
        use = ucsd_read_line_use(&scope, line);
    }
    frame->variables = UCSD_NEW(reading->arena, ucsd_list_t);
    *frame->variables = read_variables(&scope);
    add_operands(&scope, &use.operands, frame->variables);
    return use.accesses;
}

static void read_thread(const ucsd_capture_t *capture, size_t index, ucsd_time_t deadline)
{
    ucsd_record_t *record = capture->record;
    ucsd_thread_record_t *thread = ucsd_record_thread(record, index);
    const ucsd_frame_t *innermost = ucsd_trace_innermost_of_user(&thread->trace);
    ucsd_reading_t reading = {.space = capture->space,
                              .resolver = capture->resolver,
                              .thread = thread,
                              .executable = record->executable,
                              .arena = &record->arena};
    size_t count = 0;

    /* The registers that are recovered past a guess may be wrong, and so would the values be. */
    for (size_t i = 0;
         i < thread->trace.count && !ucsd_frame_is_guessed(&thread->trace.frames[i]) &&
         count < FRAMES_MAX && ucsd_now() < deadline;
         i++) {
        ucsd_frame_t *frame = &thread->trace.frames[i];

        if (ucsd_frame_has_line(frame) &&
            (frame == innermost || ucsd_frame_class(&thread->trace, frame) == UCSD_CODE_USERS)) {
            ucsd_list_t accesses = read_frame(&reading, frame);

            if (index == 0 && frame == innermost) {
                record->accesses = accesses;
            }
            count++;
        }
    }
}

void ucsd_probe_values(const ucsd_capture_t *capture)
{
    const ucsd_config_t *config = capture->resolver->config;
    ucsd_time_t deadline = ucsd_deadline(PATIENCE);

    if (!config->report_variables || capture->resolver->is_raw || capture->has_moved_on) {
        return;
    }
    for (size_t i = 0; i < capture->record->threads.count; i++) {
        if (i == 0 || (config->report_detail == UCSD_DETAIL_FULL && !capture->has_others_running)) {
            read_thread(capture, i, deadline);
        }
    }
}
