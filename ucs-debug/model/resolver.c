#include "model/resolver.h"

#include "model/call_line.h"
#include "model/source.h"
#include "model/trace.h"
#include "symbols/binary.h"
#include "unwind/module.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define VDSO_SIZE_MAX ((uint64_t)64 << 10)

typedef struct ucsd_known_module {
    ucsd_module_record_t record;
    struct ucsd_known_module *next;
    ucsd_binary_t *binary; /* or NULL */
    ucsd_table_t lines;    /* 1 + the true line of a call in Fortran, by its place and callee */
    ucsd_table_t sites;    /* ucsd_trace_t, by offset: the calls that are inlined there */
} known_module_t;

void ucsd_resolver_release(ucsd_resolver_t *resolver)
{
    for (; resolver->modules != NULL; resolver->modules = resolver->modules->next) {
        ucsd_binary_close(resolver->modules->binary);
    }
    ucsd_arena_release(&resolver->arena);
    resolver->index = (ucsd_table_t){0};
}

/* The vDSO has no file, but all of one is in memory. */
static int copy_vdso(const ucsd_module_t *module)
{
    int fd = memfd_create("vdso", MFD_CLOEXEC);
    char block[1024];

    for (uint64_t at = 0; at < VDSO_SIZE_MAX; at += sizeof(block)) {
        if (!ucsd_space_get(module->space, module->header + at, block, sizeof(block)) ||
            !ucsd_write_all(fd, block, sizeof(block))) {
            break;
        }
    }
    return fd;
}

static int keep_if_build_id(int fd, const char *expected)
{
    char build_id[UCSD_BUILD_ID_SIZE];

    if (ucsd_file_build_id(fd, build_id) && strcmp(build_id, expected) == 0) {
        return fd;
    }
    ucsd_close(fd);
    return -1;
}

static int open_module(const ucsd_resolver_t *resolver, const ucsd_raw_module_t *raw,
                       const char *path, ucsd_space_t *space)
{
    const ucsd_module_t *module = space != NULL ? ucsd_module_by_id(space, raw->id) : NULL;
    bool has_build_id = raw->build_id[0] != '\0';

    if (module != NULL) {
        return ucsd_module_is_vdso(module) ? copy_vdso(module)
                                           : space->ops->open_file(space, module);
    }

    int fd =
        has_build_id || !raw->is_deleted ? keep_if_build_id(ucsd_open(path), raw->build_id) : -1;
    if (fd < 0 && resolver->user_of_files != 0 && !raw->is_deleted) {
        char inside[PATH_MAX + 32];

        snprintf(inside, sizeof(inside), "/proc/%d/root%s", resolver->user_of_files, path);
        fd = keep_if_build_id(ucsd_open(inside), raw->build_id);
    }
    if (fd < 0 && has_build_id) {
        fd = keep_if_build_id(fcntl(resolver->executable, F_DUPFD_CLOEXEC, 0), raw->build_id);
    }
    return fd;
}

/* Users rebuild with -g and put the result there, but its lines need not be those of this code. */
static const char *find_other_build(ucsd_resolver_t *resolver, const char *path,
                                    const char *build_id)
{
    static const char *const suffixes[] = {"", ".debug"};
    ucsd_list_t directories = ucsd_list_split(resolver->config->debug_dirs, &resolver->arena, ":");
    char found[UCSD_BUILD_ID_SIZE];

    UCSD_FOR_EACH (const char, directory, &directories) {
        for (size_t i = 0; i < UCSD_COUNT(suffixes); i++) {
            const char *other =
                ucsd_strf(&resolver->arena, "%s/%s%s", directory, ucsd_basename(path), suffixes[i]);
            UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_open(other);

            if (ucsd_file_build_id(fd, found) && strcmp(found, build_id) != 0) {
                return other;
            }
        }
    }
    return NULL;
}

static known_module_t *get_module(ucsd_resolver_t *resolver, const ucsd_raw_module_t *raw,
                                  const char *path, ucsd_space_t *space)
{
    uint64_t key = ucsd_hash(ucsd_hash(UCSD_HASH_SEED + raw->is_deleted, path, strlen(path) + 1),
                             raw->build_id, strlen(raw->build_id));
    void **slot = ucsd_table_slot(&resolver->index, &resolver->arena, &key, sizeof(key));
    struct stat status;

    if (*slot != NULL) {
        return *slot;
    }

    known_module_t *known = *slot = UCSD_NEW(&resolver->arena, known_module_t);
    known->record.path = ucsd_keep(&resolver->arena, path);

    int fd = resolver->is_raw ? -1 : open_module(resolver, raw, path, space);
    known->record.has_file = fstat(fd, &status) == 0;
    known->record.modified = known->record.has_file ? status.st_mtime : 0;
    if (raw->build_id[0] != '\0') {
        known->record.build_id = ucsd_arena_strdup(&resolver->arena, raw->build_id);
    }
    known->binary =
        resolver->is_raw ? NULL : ucsd_binary_open(fd, path, raw->build_id, resolver->config);
    if (!resolver->is_raw && resolver->config->debug_dirs[0] != '\0') {
        known->record.other_build = find_other_build(resolver, path, raw->build_id);
    }
    known->next = resolver->modules;
    return resolver->modules = known;
}

static bool is_in(const ucsd_stack_t *stack, uint32_t index, const char *library)
{
    int module = stack->frames[index].module;

    return module != UCSD_NO_MODULE &&
           ucsd_starts_with(ucsd_basename(ucsd_stack_module_path(stack, module)), library);
}

static bool is_ours(const ucsd_stack_t *stack, uint32_t index)
{
    return is_in(stack, index, UCSD_LIBRARY_NAME) || is_in(stack, index, UCSD_MPI_LAYER_PREFIX);
}

/* A thread that waits in one of our signal handlers is shown where the signal found it. */
static uint32_t first_frame(const ucsd_stack_t *stack)
{
    uint32_t first = 0;

    for (uint32_t i = 0; i + 2 < stack->frame_count; i++) {
        if (is_in(stack, i, UCSD_LIBRARY_NAME)) {
            first = stack->frames[i + 1].is_signal_return ? i + 2 : first;
        } else if (!is_in(stack, i, "libc.so")) {
            break;
        }
    }
    return first;
}

static const ucsd_trace_t *look_up(ucsd_resolver_t *resolver, known_module_t *module,
                                   uint64_t offset)
{
    void **slot = ucsd_table_slot(&module->sites, &resolver->arena, &offset, sizeof(offset));
    ucsd_lookup_t found;

    if (*slot == NULL && module->binary != NULL) {
        ucsd_trace_t *site = *slot = UCSD_NEW(&resolver->arena, ucsd_trace_t);

        ucsd_binary_lookup(module->binary, offset, &found);
        site->frames = UCSD_NEW_ARRAY(&resolver->arena, ucsd_frame_t, found.count);
        for (; site->count < found.count; site->count++) {
            const ucsd_location_t *location = &found.locations[site->count];

            site->frames[site->count] =
                (ucsd_frame_t){.function = ucsd_keep(&resolver->arena, location->function),
                               .file = ucsd_keep(&resolver->arena, location->file),
                               .line = location->line,
                               .is_entry_point = found.is_entry_point};
        }
    }
    return *slot;
}

/* What is said of recursion belongs to the outermost of the frames that one address gives. */
static void add_frames(ucsd_resolver_t *resolver, known_module_t *module, ucsd_frame_t outermost,
                       ucsd_vector_t *frames)
{
    const ucsd_trace_t *site = module != NULL ? look_up(resolver, module, outermost.offset) : NULL;

    if (site == NULL) {
        ucsd_checked(ucsd_vector_push(frames, &outermost));
        return;
    }
    for (size_t i = 0; i < site->count; i++) {
        ucsd_frame_t frame = outermost;

        frame.function = site->frames[i].function ?: outermost.function;
        frame.file = site->frames[i].file;
        frame.line = site->frames[i].line;
        frame.is_entry_point = site->frames[i].is_entry_point;
        frame.is_inlined = i + 1 < site->count;
        if (frame.is_inlined) {
            frame.cycle = frame.repeats = frame.omitted = 0;
        }
        ucsd_checked(ucsd_vector_push(frames, &frame));
    }
}

static known_module_t *find_known(const ucsd_resolver_t *resolver,
                                  const ucsd_module_record_t *module)
{
    known_module_t *known = resolver->modules;

    while (known != NULL && &known->record != module) {
        known = known->next;
    }
    return known;
}

static void correct_call_line(ucsd_resolver_t *resolver, const ucsd_trace_t *trace, size_t index)
{
    ucsd_frame_t *frame = &trace->frames[index];
    known_module_t *module = ucsd_frame_has_line(frame) && ucsd_is_fortran_file(frame->file)
                                 ? find_known(resolver, frame->module)
                                 : NULL;

    if (module == NULL || module->binary == NULL) {
        return;
    }

    const char *callee = index > 0 ? frame[-1].function ?: "??" : "";
    const uint64_t key[] = {frame->offset, frame->line,
                            ucsd_hash(UCSD_HASH_SEED, callee, strlen(callee))};
    uintptr_t *known =
        (uintptr_t *)ucsd_table_slot(&module->lines, &resolver->arena, key, sizeof(key));
    if (*known == 0) {
        *known = 1 + (uintptr_t)(ucsd_may_lack_call_line(trace, index)
                                     ? ucsd_find_call_line(trace, index, module->binary)
                                     : frame->line);
    }
    frame->line = (unsigned)(*known - 1);
}

static ucsd_trace_t keep_frames(ucsd_resolver_t *resolver, const ucsd_vector_t *frames,
                                ucsd_step_t end)
{
    ucsd_frame_t *kept =
        ucsd_arena_copy(&resolver->arena, frames->items, frames->count * frames->item_size);
    ucsd_trace_t trace = {ucsd_checked(kept), frames->count, end};

    for (size_t i = 0; i < trace.count && !resolver->has_lone_frames; i++) {
        correct_call_line(resolver, &trace, i);
    }
    return trace;
}

static known_module_t *module_of(ucsd_resolver_t *resolver, const ucsd_stack_t *stack, int module,
                                 ucsd_space_t *space)
{
    return module != UCSD_NO_MODULE ? get_module(resolver, &stack->modules[module],
                                                 ucsd_stack_module_path(stack, module), space)
                                    : NULL;
}

static bool is_shown(const ucsd_stack_t *stack, uint32_t index)
{
    return stack->frame_count == 1 || !is_ours(stack, index);
}

static void prepare_binaries(ucsd_resolver_t *resolver, const ucsd_stack_t *stack,
                             ucsd_space_t *space)
{
    uint64_t offsets[UCSD_STACK_FRAMES_MAX];

    for (int module = 0; module < (int)stack->module_count && !resolver->is_raw; module++) {
        size_t count = 0;

        for (uint32_t i = first_frame(stack); i < stack->frame_count; i++) {
            if (stack->frames[i].module == module && is_shown(stack, i)) {
                offsets[count++] = stack->frames[i].offset;
            }
        }

        const known_module_t *known = count > 0 ? module_of(resolver, stack, module, space) : NULL;
        if (known != NULL && known->binary != NULL) {
            ucsd_binary_prepare(known->binary, offsets, count);
        }
    }
}

ucsd_trace_t ucsd_resolve_with_regs(ucsd_resolver_t *resolver, const ucsd_stack_t *stack,
                                    const ucsd_regs_t *frame_regs, ucsd_space_t *space)
{
    UCSD_SCOPED_VECTOR(frames, ucsd_frame_t);
    size_t starts[UCSD_STACK_FRAMES_MAX] = {0}; /* of each raw frame, among the resolved ones */

    prepare_binaries(resolver, stack, space);
    for (uint32_t i = first_frame(stack); i < stack->frame_count; i++) {
        const ucsd_raw_frame_t *raw = &stack->frames[i];
        bool has_caller = i + 1 < stack->frame_count && raw->cycle == 0 && raw->omitted == 0;
        ucsd_frame_t frame = {.ip = raw->ip,
                              .offset = raw->offset,
                              .sp = raw->sp,
                              .cfa = has_caller ? raw[1].sp : 0,
                              .kind = UCSD_FRAME_NATIVE,
                              .method = raw->method,
                              .is_signal_return = raw->is_signal_return};

        starts[i] = frames.count;
        if (is_shown(stack, i)) {
            known_module_t *module = module_of(resolver, stack, raw->module, space);

            frame.module = module != NULL ? &module->record : NULL;
            if (frame_regs != NULL) {
                frame.regs = ucsd_checked(
                    ucsd_arena_copy(&resolver->arena, &frame_regs[i], sizeof(*frame_regs)));
            }
            add_frames(resolver, module, frame, &frames);
        }
        if (frames.count > 0) {
            ucsd_frame_t *last = ucsd_vector_at(&frames, frames.count - 1);

            last->omitted += raw->omitted;
            if (raw->cycle != 0) {
                last->cycle = frames.count - starts[i + 1 - raw->cycle];
                last->repeats = raw->repeats;
            }
        }
    }
    return keep_frames(resolver, &frames, stack->end);
}

ucsd_trace_t ucsd_resolve(ucsd_resolver_t *resolver, const ucsd_stack_t *stack, ucsd_space_t *space)
{
    return ucsd_resolve_with_regs(resolver, stack, NULL, space);
}

static known_module_t *find_again(ucsd_resolver_t *resolver, const ucsd_module_record_t *module)
{
    ucsd_raw_module_t raw = {0};

    snprintf(raw.build_id, sizeof(raw.build_id), "%s", module->build_id ?: "");
    return get_module(resolver, &raw, module->path, NULL);
}

ucsd_binary_t *ucsd_resolver_binary(ucsd_resolver_t *resolver, const ucsd_module_record_t *module)
{
    const known_module_t *known = find_known(resolver, module);

    return known != NULL ? known->binary : NULL;
}

void ucsd_resolver_learn(ucsd_resolver_t *resolver, const ucsd_trace_t *site)
{
    known_module_t *module = site->count > 0 && site->frames->module != NULL
                                 ? find_again(resolver, site->frames->module)
                                 : NULL;

    if (module != NULL) {
        module->record.has_file = true;
        *ucsd_table_slot(&module->sites, &resolver->arena, &site->frames->offset,
                         sizeof(uint64_t)) = ucsd_arena_copy(&resolver->arena, site, sizeof(*site));
    }
}

ucsd_trace_t ucsd_resolve_again(ucsd_resolver_t *resolver, const ucsd_trace_t *trace)
{
    UCSD_SCOPED_VECTOR(frames, ucsd_frame_t);
    UCSD_SCOPED_VECTOR(starts, size_t); /* of each old frame, among the new ones */

    for (size_t i = 0; i < trace->count; i++) {
        ucsd_frame_t frame = trace->frames[i];
        known_module_t *module = frame.module != NULL ? find_again(resolver, frame.module) : NULL;
        bool has_inlines = frame.is_inlined || (i > 0 && trace->frames[i - 1].is_inlined);
        bool is_named = frame.is_folded ? frame.function != NULL : frame.line != 0 || has_inlines;

        ucsd_checked(ucsd_vector_push(&starts, &frames.count));
        if (module != NULL && (module->record.has_file || module->record.other_build != NULL)) {
            frame.module = &module->record;
        }
        add_frames(resolver, is_named || frame.offset == 0 ? NULL : module, frame, &frames);
        if (frame.cycle != 0 && frame.cycle <= i + 1 && frames.count > 0) {
            ((ucsd_frame_t *)frames.items)[frames.count - 1].cycle =
                frames.count - ((size_t *)starts.items)[i + 1 - frame.cycle];
        }
    }
    return keep_frames(resolver, &frames, trace->end);
}
