#include "ucx/messages.h"

#include <fnmatch.h>

#define PEER_OR_FABRIC                                                                             \
    "the peer died, a link is bad, or RoCE is misconfigured (GID, MTU, flow control)"
#define FIND_THE_PEER                                                                              \
    "look for a rank that failed earlier, then at the port counters; only then raise "             \
    "UCX_RC_TIMEOUT or UCX_RC_RETRY_COUNT"
#define FIND_THE_LOSS                                                                              \
    "look for a rank that failed earlier, then for packet loss; only then raise UCX's time-outs"
#define MEMORY_LOCK "the limit on locked memory or on vm.max_map_count, or an invalid buffer"
#define RAISE_LIMIT                                                                                \
    "put `ulimit -l unlimited` in the job; if that is refused, the administrator must allow it"
#define NO_PATH "UCX_TLS or UCX_NET_DEVICES excludes every path, or differs between nodes"
#define COMPARE "correct those variables, and compare `ucx_info -d` on both nodes"
#define NO_CONNECT                                                                                 \
    "UCX chose an interface that the peer cannot reach (a Docker bridge, loopback), a firewall "   \
    "refuses it, or the peer is gone"
#define NAME_DEVICE                                                                                \
    "name the right interface in UCX_NET_DEVICES; on large jobs raise net.core.somaxconn"
#define NAMESPACES "the ranks of one node are in different namespaces, or the peer is gone"
#define NO_LINKS   "set UCX_POSIX_USE_PROC_LINK=n, or let the containers share PID and IPC namespaces"
#define SMALL_SHM  "/dev/shm is small or littered, or a System V limit was reached"
#define CLEAR_SHM  "enlarge it, or remove the segments that earlier jobs left"
#define BAD_BUFFER "a buffer was freed while in flight, or a remote access is out of range"
#define LIFETIMES  "check buffer lifetimes and window bounds; try with UCX_RCACHE_ENABLE=n"
#define PEER_GONE  "the peer process ended, or something between the nodes reset the connection"
#define EARLIER    "look for a rank that failed earlier; if there is none, check firewalls and links"
#define TOO_LONG                                                                                   \
    "a message is longer than the buffer for it, as when ranks differ in UCX's settings"
#define SAME_UCX  "give all ranks the same UCX and the same UCX_* variables"
#define NOT_READY "the peer posts no buffers: it is stopped, or it cannot register memory"
#define SEE_PEER  "look at the peer's stack, and at its `ulimit -l`"
#define NO_TRANSFER                                                                                \
    "the device could not carry out a transfer, as when its link or its driver fails"
#define SEE_DEVICE "check the port with `ibv_devinfo`, and have the kernel's log of that node read"

/*
 * Checked against UCX 1.10 to 1.22 and master. A completion is worded by libibverbs under rc_verbs,
 * and by UCX under mlx5, where only 1.16 and later end with "error".
 */
static const ucsd_known_message_t known_messages[] = {
    {"*transport retry count* exceeded*", UCSD_MESSAGE_UNANSWERED, PEER_OR_FABRIC, FIND_THE_PEER},
    {"*RNR retry counter exceeded*", UCSD_MESSAGE_REFUSED, NOT_READY, SEE_PEER},
    {"Receive-no-ready retry count exceeded*", UCSD_MESSAGE_REFUSED, NOT_READY, SEE_PEER},
    {"*remote access error*", UCSD_MESSAGE_REFUSED, BAD_BUFFER, LIFETIMES},
    {"Remote access on *", UCSD_MESSAGE_REFUSED, BAD_BUFFER, LIFETIMES},
    {"*local protection error*", UCSD_MESSAGE_REFUSED, BAD_BUFFER, LIFETIMES},
    {"Local protection on *", UCSD_MESSAGE_REFUSED, BAD_BUFFER, LIFETIMES},
    {"*remote operation error*", UCSD_MESSAGE_REFUSED, BAD_BUFFER, LIFETIMES},
    {"Remote [OQ]P on *", UCSD_MESSAGE_REFUSED, BAD_BUFFER, LIFETIMES},
    {"*local length error*", UCSD_MESSAGE_REFUSED, TOO_LONG, SAME_UCX},
    {"Local length on *", UCSD_MESSAGE_REFUSED, TOO_LONG, SAME_UCX},
    {"Remote side aborted on *", UCSD_MESSAGE_REFUSED, PEER_GONE, EARLIER},
    {"* on * (synd 0x*", UCSD_MESSAGE_REFUSED, NO_TRANSFER, SEE_DEVICE},
    {"*completion*with error*", UCSD_MESSAGE_REFUSED, NO_TRANSFER, SEE_DEVICE},
    {"*unhandled timeout error*", UCSD_MESSAGE_INFORMS, PEER_OR_FABRIC, FIND_THE_LOSS},
    {"*ibv_reg_*mr(*", UCSD_MESSAGE_REGISTERS, MEMORY_LOCK, RAISE_LIMIT},
    {"*ibv_exp_reg_mr(*", UCSD_MESSAGE_REGISTERS, MEMORY_LOCK, RAISE_LIMIT},
    {"*_create_[cq][qp](*Cannot allocate memory*", UCSD_MESSAGE_REGISTERS, MEMORY_LOCK,
     RAISE_LIMIT},
    {"*failed to create * QP*Cannot allocate memory*", UCSD_MESSAGE_REGISTERS, MEMORY_LOCK,
     RAISE_LIMIT},
    {"*Please set max locked memory*", UCSD_MESSAGE_REGISTERS, MEMORY_LOCK, RAISE_LIMIT},
    {"*failed to register address*", UCSD_MESSAGE_REGISTERS, MEMORY_LOCK, RAISE_LIMIT},
    {"failed to register * on md?*", UCSD_MESSAGE_REGISTERS, MEMORY_LOCK, RAISE_LIMIT},
    {"*process_vm_*v(pid=*Operation not permitted*", UCSD_MESSAGE_REFUSED,
     "Yama or separate namespaces keep the ranks of one node from reading each other",
     "leave cma out with UCX_TLS=^cma, or share the PID namespace"},
    {"*process_vm_*v(pid=*Bad address*", UCSD_MESSAGE_REFUSED,
     "a buffer is shorter than its message, or was freed", "check the counts and buffer lifetimes"},
    {"*process_vm_*v(pid=*returned -1*", UCSD_MESSAGE_REFUSED, "the peer process ended",
     "find out what became of the pid in the message"},
    {"*ibv_create_ah(*failed*", UCSD_MESSAGE_INFORMS,
     "this port has no route to the peer's address, as when RoCE ports are in different subnets",
     "name ports that reach each other in UCX_NET_DEVICES, and check UCX_IB_GID_INDEX"},
    {"*mm ep failed to connect to remote FIFO*", UCSD_MESSAGE_INFORMS, NAMESPACES, NO_LINKS},
    {"*open(file_name=/proc/*", UCSD_MESSAGE_INFORMS, NAMESPACES, NO_LINKS},
    {"*shmat(shmid=*", UCSD_MESSAGE_INFORMS, NAMESPACES, NO_LINKS},
    {"*Not enough memory to write total of*", UCSD_MESSAGE_INFORMS, SMALL_SHM, CLEAR_SHM},
    {"*shmget(size=*", UCSD_MESSAGE_INFORMS, SMALL_SHM, CLEAR_SHM},
    {"*connect(fd=*failed*", UCSD_MESSAGE_FAILS_JOB, NO_CONNECT, NAME_DEVICE},
    {"*reached maximum number of connection retries*", UCSD_MESSAGE_FAILS_JOB, NO_CONNECT,
     NAME_DEVICE},
    {"*no active messages transport to*", UCSD_MESSAGE_FAILS_JOB, NO_PATH, COMPARE},
    {"tcp_ep *(*) failed: *", UCSD_MESSAGE_NAMES_SOCKET, PEER_GONE, EARLIER},
    {"*'Endpoint timeout'*since no error callback is installed*", UCSD_MESSAGE_FAILS,
     PEER_OR_FABRIC, FIND_THE_LOSS},
    {"*since no error callback is installed*", UCSD_MESSAGE_FAILS,
     "a transport failed first, most often because the peer process ended", EARLIER},
    {"*keepalive failed on ep*", UCSD_MESSAGE_INFORMS, PEER_GONE, EARLIER},
    {"IB Async event on *: port error*", UCSD_MESSAGE_INFORMS, "the port has lost its link",
     SEE_DEVICE},
    {"IB Async event on *: local catastrophic error*", UCSD_MESSAGE_INFORMS,
     "the device has failed, or is being reset", SEE_DEVICE},
    {"*Destination is unreachable*", UCSD_MESSAGE_INFORMS, NO_PATH, COMPARE},
};

const ucsd_known_message_t *ucsd_known_message(const char *text)
{
    for (size_t i = 0; i < UCSD_COUNT(known_messages); i++) {
        if (fnmatch(known_messages[i].pattern, text, FNM_CASEFOLD) == 0) {
            return &known_messages[i];
        }
    }
    return NULL;
}
