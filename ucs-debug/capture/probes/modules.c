/* Every module that is loaded, with its build-id, so that ranks can be compared. */
#include "capture/probes/probes.h"
#include "remote/mappings.h"
#include "unwind/module.h"

void ucsd_probe_modules(const ucsd_capture_t *capture)
{
    ucsd_record_t *record = capture->record;
    const ucsd_module_t *previous = NULL;

    if (!capture->wants_modules) {
        return;
    }
    for (size_t i = 0; i < record->mappings->count; i++) {
        const ucsd_kept_mapping_t *mapping = ucsd_vector_at(record->mappings, i);
        const ucsd_module_t *module = mapping->is_executable && mapping->path[0] == '/'
                                          ? ucsd_module_at(capture->space, mapping->range.start)
                                          : NULL;

        if (module != NULL && module != previous && module->build_id[0] != '\0') {
            ucsd_module_record_t *kept = UCSD_NEW(&record->arena, ucsd_module_record_t);

            kept->path = ucsd_keep(&record->arena, module->path);
            kept->build_id = ucsd_keep(&record->arena, module->build_id);
            ucsd_list_add(&record->modules, &record->arena, kept);
            previous = module;
        }
    }
}
