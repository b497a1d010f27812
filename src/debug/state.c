#include "debug/state.h"

#include "protocol/environment.h"
#include "unwind/libraries.h"

ucsd_state_t ucsd_state;

bool ucsd_is_heard(void)
{
    return ucsd_state.token[0] != '\0';
}

const char *ucsd_module_path_at(const void *address)
{
    ucsd_loaded_object_t object;
    ucsd_module_info_t module;

    if (!ucsd_state.can_unwind) {
        return "";
    }
    if (ucsd_libraries.find_object != NULL) {
        return ucsd_libraries.find_object((void *)address, &object) == 0 ? object.link_map->l_name
                                                                         : "";
    }
    return ucsd_module_find(ucsd_space_self(), (uint64_t)address, &module) == UCS_OK ? module.path
                                                                                     : "";
}

void ucsd_request_begin(ucsd_request_t *request, ucsd_task_t task)
{
    memset(request, 0, offsetof(ucsd_request_t, stack));
    request->header = UCSD_REQUEST_HEADER;
    request->task = task;
    request->config = ucsd_state.config;
    request->identity = ucsd_state.identity;
    request->identity.pid = ucsd_getpid();
    request->tid = ucsd_gettid();
    if (request->identity.pid != ucsd_state.identity.pid) {
        request->forked_from = ucsd_state.identity.pid;
    }
    ucsd_identity_read_host(&request->identity);
}

int ucsd_request_send(const ucsd_request_t *request, ucsd_spawn_t spawn)
{
    char *const argv[] = {ucsd_state.reporter, UCSD_REPORTER_COMMAND, NULL};

    if (ucsd_state.reporter[0] == '\0') {
        return UCSD_SPAWN_FAILED;
    }
    spawn.argv = argv;
    spawn.environment = ucsd_state.environment;
    spawn.request = request;

    /* The reporter takes what is not sent as zeros. */
    spawn.request_size = offsetof(ucsd_request_t, stack);
    if (request->has_stack || request->has_threads) {
        spawn.request_size =
            offsetof(ucsd_request_t, threads) + request->thread_count * sizeof(*request->threads);
    }
    return ucsd_spawn(&spawn);
}
