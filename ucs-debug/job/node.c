#include "job/node.h"

#include "base/tasks.h"
#include "capture/capture.h"
#include "capture/probes/blocked_call.h"
#include "capture/probes/interruption.h"
#include "capture/probes/rdma.h"
#include "capture/probes/sockets.h"
#include "capture/proc.h"
#include "capture/role.h"
#include "capture/unstopped.h"
#include "capture/workers.h"
#include "job/outside_memory.h"
#include "launch/running.h"
#include "model/json.h"
#include "model/merge.h"
#include "protocol/asks.h"
#include "protocol/environment.h"
#include "remote/remote.h"
#include "signal/spawn.h"
#include "util/files.h"

#define POLL_INTERVAL     20
#define BUSY_ATTEMPTS     10 /* another collector holds a rank for some milliseconds */
#define CHILDREN_PATIENCE UCSD_SECOND
#define OFFER_PATH_SIZE   64
#define OFFER_SIZE_MAX    ((size_t)64 << 20)

static ucsd_list_t list_processes(const ucsd_node_t *node, ucsd_arena_t *arena)
{
    ucsd_list_t all = ucsd_process_list(arena, node->user);
    ucsd_list_t owned = {0};

    UCSD_FOR_EACH (const ucsd_process_t, process, &all) {
        if (ucsd_job_owns(node->kind, node->key, process, arena)) {
            ucsd_list_add(&owned, arena, process);
        }
    }
    return owned;
}

static void survey(ucsd_node_t *node)
{
    node->processes = list_processes(node, node->arena);
}

ucsd_node_t ucsd_node_of_launch(const ucsd_launch_t *launch)
{
    return (ucsd_node_t){
        .arena = launch->arena, .kind = launch->kind, .key = launch->key, .user = launch->user};
}

size_t ucsd_node_count(ucsd_node_t *node)
{
    survey(node);
    return node->processes.count;
}

/* Without a launcher, all that `run` has started has its token, and only MPI makes a rank. */
static ucsd_list_t find_ranks(ucsd_node_t *node)
{
    bool has_launcher = strcmp(node->kind, UCSD_KIND_RUN) != 0 || !ucsd_ends_with(node->key, ".0");
    ucsd_list_t candidates = {0};

    UCSD_FOR_EACH (const ucsd_process_t, process, &node->processes) {
        if (process->identity.rank < UCSD_RANKS_MAX &&
            (has_launcher || ucsd_process_has_layer(process->identity.pid))) {
            ucsd_list_add(&candidates, node->arena, process);
        }
    }
    return node->world != 0 ? ucsd_choose_ranks_of_world(&candidates, node->world, node->arena)
                            : ucsd_choose_ranks(&candidates, node->arena);
}

/* The process that a reporter reports on, which stands two above it; 0 if it is no reporter. */
static pid_t subject_of(const ucsd_process_t *process)
{
    pid_t subject = 0;

    if (ucsd_process_is_ours(process, UCSD_REPORTER_COMMAND)) {
        ucsd_process_state(process->parent, &subject);
    }
    return subject;
}

static const char *offer_path(const ucsd_process_t *reporter, char path[OFFER_PATH_SIZE])
{
    snprintf(path, OFFER_PATH_SIZE, "/proc/%d/fd/%d", reporter->identity.pid, UCSD_FD_OFFER);
    return path;
}

static bool has_offer(const ucsd_process_t *process)
{
    char path[OFFER_PATH_SIZE];

    return subject_of(process) != 0 && access(offer_path(process, path), R_OK) == 0;
}

static bool take_offer(const ucsd_process_t *reporter, ucsd_job_t *job)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    char path[OFFER_PATH_SIZE];
    size_t size;
    const char *text = ucsd_file_read(&arena, offer_path(reporter, path), OFFER_SIZE_MAX, &size);

    return text != NULL && ucsd_job_add_text(job, text, size) == NULL;
}

static bool is_alive(const ucsd_process_t *process)
{
    char state = ucsd_process_state(process->identity.pid, NULL);

    return state != 0 && state != 'Z';
}

/* Only the reporters are polled, since listing a node's processes reads all their environments. */
static void wait_for_reporters(const ucsd_node_t *node)
{
    ucsd_time_t deadline = ucsd_deadline(node->patience);

    for (bool has_waited = true; has_waited && ucsd_now() < deadline;) {
        UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
        ucsd_list_t processes = list_processes(node, &arena);

        has_waited = false;
        UCSD_FOR_EACH (const ucsd_process_t, process, &processes) {
            while (subject_of(process) != 0 && !has_offer(process) && is_alive(process) &&
                   ucsd_now() < deadline) {
                ucsd_pause(POLL_INTERVAL);
                has_waited = true;
            }
        }
    }
}

static bool ask(const ucsd_node_t *node, pid_t pid, pid_t tid, ucsd_ask_t what)
{
    siginfo_t info = {.si_signo = UCSD_PARK_SIGNAL, .si_code = SI_QUEUE};
    char caught[32];

    /* glibc's own handler would ignore the signal; without any, the rank would die. */
    ucsd_linux_status(pid, "SigCgt:", caught, sizeof(caught));
    info.si_pid = getpid();
    info.si_uid = node->user;
    info.si_value.sival_int = (int)what;
    return (strtoull(caught, NULL, 16) & UCSD_SIGNAL_BIT(UCSD_PARK_SIGNAL)) != 0 &&
           ucsd_process_has_loaded(pid, UCSD_NAMES(UCSD_LIBRARY_NAME)) &&
           syscall(SYS_rt_tgsigqueueinfo, pid, tid, UCSD_PARK_SIGNAL, &info) == 0;
}

static void add_record(const ucsd_node_t *node, const ucsd_process_t *rank, ucsd_record_t *record,
                       ucsd_job_t *job)
{
    bool keeps_threads = job->keeps_threads;

    job->keeps_threads |=
        node->wants_threads && (record->wait == NULL || record->wait->is_one_of_many);
    if (ucsd_job_add_process(job, record) == NULL) {
        ucsd_job_set_idle(job, rank->identity.rank, ucsd_read_idle_time(rank->identity.pid));
        ucsd_job_set_idle(job, rank->identity.rank, ucsd_worker_idle(rank));
    }
    job->keeps_threads = keeps_threads;
}

static ucs_status_t read_rank(const ucsd_node_t *node, const ucsd_process_t *rank, ucsd_job_t *job)
{
    ucs_status_t status = UCS_ERR_BUSY;

    for (int attempt = 0; attempt < BUSY_ATTEMPTS && status == UCS_ERR_BUSY; attempt++) {
        UCSD_AUTO(ucsd_remote_cleanup) ucsd_remote_t *remote = NULL;
        UCSD_AUTO(ucsd_record_release) ucsd_record_t record;

        ucsd_pause(attempt > 0 ? POLL_INTERVAL : 0);
        ucsd_record_init(&record);
        record.identity = rank->identity;
        status = ucsd_capture_process(&record, rank->identity.pid, &job->resolver, &remote);
        if (status == UCS_OK) {
            add_record(node, rank, &record, job);
        }
    }
    return status;
}

/* The rank is here, which tells it from one that is gone. */
static void excuse(const ucsd_process_t *rank, ucsd_job_t *job, const char *reason)
{
    if (!ucsd_job_enter_world(job, rank->identity.world, false)) {
        return;
    }
    ucsd_job_locate(job, rank->identity.rank, ucsd_job_host(job, rank->identity.host));
    job->size = job->size ?: rank->identity.size;
    ucsd_rank_set_add(&ucsd_job_note(job, "cannot be read: %s", reason)->ranks, &job->arena,
                      rank->identity.rank);
}

static bool is_read(const ucsd_job_t *job, const ucsd_process_t *rank)
{
    return rank->identity.rank < job->rank_count && job->ranks[rank->identity.rank].group != NULL;
}

static void take_snapshots(ucsd_node_t *node, ucsd_job_t *job, const ucsd_list_t *asked)
{
    ucsd_time_t deadline = ucsd_deadline(node->patience);

    for (size_t left = asked->count; left > 0 && ucsd_now() < deadline; ucsd_pause(POLL_INTERVAL)) {
        UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
        ucsd_list_t processes = list_processes(node, &arena);

        UCSD_FOR_EACH (const ucsd_process_t, process, &processes) {
            pid_t subject = has_offer(process) ? subject_of(process) : 0;

            UCSD_FOR_EACH (const ucsd_process_t, rank, asked) {
                if (rank->identity.pid == subject && !is_read(job, rank) &&
                    take_offer(process, job)) {
                    kill(process->identity.pid, UCSD_RELEASE_SIGNAL);
                    left--;
                }
            }
        }
    }
    UCSD_FOR_EACH (const ucsd_process_t, rank, asked) {
        if (!is_read(job, rank)) {
            excuse(rank, job, "ptrace is refused, and the rank did not capture itself when asked");
        }
    }
}

static void add_stalled_sockets(const ucsd_node_t *node, ucsd_job_t *job, const ucsd_list_t *ranks)
{
    ucsd_socket_table_t table = {0};

    UCSD_FOR_EACH (const ucsd_process_t, rank, ranks) {
        table = rank_index == 0 ? ucsd_sockets_read(node->arena, rank->identity.pid) : table;

        ucsd_list_t stalled = ucsd_sockets_of(node->arena, &table.stalled, rank->identity.pid);
        UCSD_FOR_EACH (const ucsd_socket_t, socket, &stalled) {
            ucsd_link_t *link = ucsd_job_link(job, rank->identity.rank, socket->peer);

            link->unanswered = UCSD_MAX(link->unanswered, (int)socket->unanswered);
            ucsd_rank_set_add(&link->ranks, &job->arena, rank->identity.rank);
        }
    }
}

void ucsd_node_read(ucsd_node_t *node, ucsd_job_t *job)
{
    ucsd_list_t asked = {0};

    wait_for_reporters(node);
    survey(node);
    UCSD_FOR_EACH (const ucsd_process_t, process, &node->processes) {
        if (has_offer(process)) {
            take_offer(process, job);
        }
    }

    ucsd_list_t ranks = find_ranks(node);
    UCSD_FOR_EACH (const ucsd_process_t, rank, &ranks) {
        pid_t pid = rank->identity.pid;
        ucs_status_t status = is_read(job, rank) ? UCS_OK : read_rank(node, rank, job);

        if (status == UCS_ERR_REJECTED && rank->state != 'T' &&
            ask(node, pid, pid, UCSD_ASK_SNAPSHOT)) {
            ucsd_list_add(&asked, node->arena, rank);
        } else if (status != UCS_OK && status != UCS_ERR_NO_ELEM) {
            excuse(rank, job, ucsd_proc_refusal(pid, status, node->arena).cause);
        }
    }
    take_snapshots(node, job, &asked);
    add_stalled_sockets(node, job, &ranks);
    ucsd_memory_add_jobs_own(&ranks, job);
    UCSD_FOR_EACH (ucsd_host_t, host, &job->hosts) {
        host->addresses = ucsd_own_addresses(&job->arena);
        host->rdma = ucsd_rdma_node_read(&job->arena, &ranks);
    }
}

ucsd_list_t ucsd_node_ranks(ucsd_node_t *node)
{
    survey(node);
    return find_ranks(node);
}

void ucsd_node_read_calls(ucsd_node_t *node, ucsd_job_t *job)
{
    ucsd_list_t ranks = ucsd_node_ranks(node);

    UCSD_FOR_EACH (const ucsd_process_t, rank, &ranks) {
        UCSD_AUTO(ucsd_record_release) ucsd_record_t record;

        ucsd_record_init(&record);
        record.identity = rank->identity;
        record.is_stopped = rank->state == 'T' || rank->state == 't';
        if (ucsd_capture_unstopped(&record, rank->identity.pid, &job->resolver)) {
            ucsd_job_add_process(job, &record);
        } else {
            excuse(rank, job, "its MPI state is hidden");
        }
    }
}

void ucsd_node_release(ucsd_node_t *node, pid_t pid)
{
    survey(node);
    UCSD_FOR_EACH (const ucsd_process_t, process, &node->processes) {
        if (has_offer(process) && (pid == 0 || subject_of(process) == pid)) {
            kill(process->identity.pid, UCSD_RELEASE_SIGNAL);
        }
    }
}

static void add_cpu_time(pid_t tid, void *sum)
{
    *(uint64_t *)sum += ucsd_thread_cpu_time(tid);
}

static uint64_t cpu_time_of(const ucsd_list_t *processes)
{
    uint64_t sum = 0;

    UCSD_FOR_EACH (const ucsd_process_t, process, processes) {
        ucsd_for_each_task(process->identity.pid, add_cpu_time, &sum);
    }
    return sum;
}

/* A rank that does not run may be in a sleep that will end, or wait for a child that is at work. */
static bool is_all_blocked(const ucsd_node_t *node)
{
    ucsd_list_t unwatched = {0};
    char rest[16];

    UCSD_FOR_EACH (const ucsd_process_t, process, &node->processes) {
        if (ucsd_process_is_infrastructure(process)) {
            continue;
        }
        if (!ucsd_process_is_blocked(process->identity.pid)) {
            return false;
        }
        if (ucsd_process_find_thread(process->identity.pid, UCSD_WATCHDOG_NAME, rest) == 0) {
            ucsd_list_add(&unwatched, node->arena, process);
        }
    }

    uint64_t before = cpu_time_of(&unwatched);
    ucsd_pause(unwatched.count > 0 ? CHILDREN_PATIENCE : 0);
    return cpu_time_of(&unwatched) == before;
}

ucsd_time_t ucsd_node_probe(ucsd_node_t *node, ucsd_ask_t answer)
{
    ucsd_time_t least = UCSD_NEVER;
    char tenths[16];

    survey(node);
    UCSD_FOR_EACH (const ucsd_process_t, process, &node->processes) {
        pid_t pid = process->identity.pid;
        pid_t watchdog = ucsd_process_find_thread(pid, UCSD_WATCHDOG_NAME, tenths);

        if (watchdog != 0 && process->state != 'T' && process->state != 't') {
            ask(node, pid, watchdog, answer);
            least = UCSD_MIN(least, ucsd_watchdog_name_read(tenths));
        } else if (watchdog == 0) {
            least = UCSD_MIN(least, ucsd_worker_idle(process));
        }
    }
    return least == UCSD_IDLE_ASLEEP && !is_all_blocked(node) ? UCSD_IDLE_BUSY : least;
}

void ucsd_node_name(ucsd_node_t *node, const ucsd_config_t *config,
                    const ucsd_module_record_t *module, const char *offsets, FILE *answer)
{
    UCSD_AUTO(ucsd_resolver_release)
    ucsd_resolver_t resolver = {.config = config, .executable = -1};
    ucsd_list_t words = ucsd_list_split(offsets, node->arena, ",");
    ucsd_list_t sites = {0};

    /* A file that is deleted, rebuilt or in a container is still open to the ranks that use it. */
    survey(node);
    UCSD_FOR_EACH (const ucsd_process_t, process, &node->processes) {
        if (resolver.user_of_files == 0 &&
            ucsd_process_has_loaded(process->identity.pid,
                                    UCSD_NAMES(ucsd_basename(module->path)))) {
            resolver.user_of_files = process->identity.pid;
        }
        if (resolver.executable < 0 && ucsd_starts_with(process->executable, module->path)) {
            resolver.executable =
                ucsd_open(ucsd_strf(node->arena, "/proc/%d/exe", process->identity.pid));
        }
    }
    UCSD_FOR_EACH (const char, word, &words) {
        ucsd_frame_t frame = {.module = module, .offset = strtoull(word, NULL, 16)};
        ucsd_trace_t site =
            ucsd_resolve_again(&resolver, &(ucsd_trace_t){&frame, 1, UCSD_STEP_END});

        if (site.count > 0 && site.frames->module->has_file) {
            ucsd_list_add(&sites, node->arena,
                          ucsd_checked(ucsd_arena_copy(node->arena, &site, sizeof(site))));
        }
    }
    ucsd_close(resolver.executable);
    ucsd_traces_write(&sites, answer);
}
