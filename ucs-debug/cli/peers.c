/* The second job of a torchrun on several nodes. */
#include "job/peers.h"

#include "cli/cli.h"
#include "job/gather.h"

#include <stdlib.h>

enum {
    SPOOL,
    NAME,
    COUNT,

    /* A collector's command line follows. The peers know all that comes before its budget. */
    BUDGET = COUNT + 6
};

static int ask(const ucsd_arguments_t *arguments)
{
    char **operands = arguments->operands;

    if (arguments->operand_count <= BUDGET) {
        return ucsd_usage_error(&ucsd_peers_command, "only ucs-debug itself calls this");
    }

    const ucsd_peers_t peers = {operands[SPOOL], operands[NAME],
                                (int)strtol(operands[COUNT], NULL, 10)};
    signal(SIGPIPE, SIG_IGN);
    ucsd_catch_interruptions();
    return ucsd_peers_ask(&peers, (const char *const *)operands + BUDGET) ? EXIT_SUCCESS
                                                                          : EXIT_FAILURE;
}

const ucsd_subcommand_t ucsd_peers_command = {
    .name = UCSD_PEERS_COMMAND,
    .usage = "SPOOL NAME COUNT COLLECTOR...",
    .wraps_command = true,
    .run = ask,
};
