#include "debug/cores.h"

#include "base/ranks.h"
#include "debug/state.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#define TICK (UCSD_SECOND / 10)

/* `run` lets one rank go first, and the others 2 s later. */
#define HEAD_START (3 * UCSD_SECOND)

static bool is_denied;
static struct sockaddr_un claim; /* its name is empty unless UCS_CORE_RANKS is distinct */

/* An abstract socket is a lock for the whole node that leaves no file, and ends with its owner. */
static bool is_claimed_by_another(void)
{
    int fd = (int)syscall(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (fd < 0 || syscall(SYS_bind, fd, &claim, sizeof(claim)) == 0) {
        return false;
    }

    bool is_taken = errno == EADDRINUSE;
    ucsd_close(fd);
    return is_taken;
}

/* Crashes are of one kind if they have the same signal and the same innermost frames. */
static void name_claim(ucsd_request_t *request)
{
    const uint32_t compared_max = 16;
    const ucsd_stack_t *stack = &request->stack;
    uint64_t hash = ucsd_hash(UCSD_HASH_SEED, &request->info.si_signo, sizeof(int));

    ucsd_stack_capture_own(&request->stack, (const void *)request->context);
    for (uint32_t i = 0; i < UCSD_MIN(stack->frame_count, compared_max); i++) {
        if (stack->frames[i].module != UCSD_NO_MODULE) {
            hash = ucsd_hash(hash, &stack->frames[i].offset, sizeof(uint64_t));
        }
    }
    claim.sun_family = AF_UNIX;
    ucsd_format(claim.sun_path + 1, sizeof(claim.sun_path) - 1, "ucs-debug-core-%ld-%lx",
                syscall(SYS_getuid), ucsd_hash(hash, ucsd_state.token, strlen(ucsd_state.token)));
}

void ucsd_core_decide(ucsd_request_t *request)
{
    const char *ranks = request->config.core_ranks;
    struct rlimit limit = {0};

    if (strcmp(ranks, UCSD_DISTINCT) != 0) {
        is_denied =
            ranks[0] != '\0' && !ucsd_ranks_contain(ranks, (uint64_t)request->identity.rank);
    } else if (ucsd_state.can_unwind) {
        name_claim(request);
        is_denied = is_claimed_by_another();
    }
    syscall(SYS_prlimit64, 0, RLIMIT_CORE, NULL, &limit);
    request->writes_core = !is_denied && limit.rlim_cur > 0 &&
                           syscall(SYS_prctl, PR_GET_DUMPABLE, 0L, 0L, 0L, 0L) == 1;
}

static void sleep_for(ucsd_time_t duration)
{
    struct timespec time = ucsd_time_left(ucsd_deadline(duration));

    syscall(SYS_nanosleep, &time, NULL);
}

/* The first death makes the launcher kill the other ranks, also one that is writing its core. */
static void let_writer_go_first(const ucsd_request_t *request)
{
    ucsd_time_t deadline = ucsd_deadline(request->config.report_timeout);

    if (claim.sun_family != AF_UNIX) {
        sleep_for(HEAD_START);
        return;
    }
    while (is_claimed_by_another() && ucsd_now() < deadline) {
        sleep_for(TICK);
    }
}

void ucsd_core_enforce(const ucsd_request_t *request)
{
    if (!is_denied) {
        return;
    }

    /* A limit of 0 would not stop a core that is piped to a program. */
    syscall(SYS_prctl, PR_SET_DUMPABLE, 0L, 0L, 0L, 0L);
    if (request->identity.size != 1 && request->forked_from == 0) {
        let_writer_go_first(request);
    }
}
