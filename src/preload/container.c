#include "preload/container.h"

#include "base/output.h"
#include "base/text.h"
#include "protocol/containers.h"
#include "signal/spawn.h"

#include <stdlib.h>

#define TRIAL_TIMEOUT (30 * UCSD_SECOND)

bool ucsd_is_container_runtime(const char *executable)
{
    static const char *const names[] = {UCSD_CONTAINER_RUNTIME_NAMES};

    return ucsd_is_one_of(ucsd_basename(executable), names);
}

bool ucsd_command_can_start(const char *command)
{
    static ucsd_spawn_stacks_t stacks;
    char *const argv[] = {(char *)command, "--version", NULL};
    const ucsd_spawn_t trial = {.argv = argv,
                                .environment = environ,
                                .deadline = ucsd_deadline(TRIAL_TIMEOUT),
                                .stacks = &stacks};

    if (getenv(UCSD_CONTAINER_VARIABLE) == NULL || ucsd_spawn(&trial) == EXIT_SUCCESS) {
        return true;
    }
    ucsd_warn("%s cannot run in this container, so reports will lack detail; the one from "
              "contrib/build-tarball needs only glibc 2.28",
              command);
    return false;
}
