#include "job/outside_memory.h"

#include "capture/processes.h"
#include "job/kernel_log.h"
#include "remote/os.h"
#include "util/files.h"

#include <glob.h>
#include <stdlib.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

/* Version 1 writes "no limit" as nearly 2^63. */
#define LIMIT_MAX (UINT64_C(1) << 60)

typedef struct {
    const char *root;
    const char *label;  /* before a process's path in /proc/PID/cgroup */
    const char *events; /* with a line "oom_kill N" */
    const char *limit;
    const char *peak;
    const char *hits; /* how often the limit could not be kept, after ... */
    const char *hits_label;
} version_t;

static const version_t versions[] = {
    {CGROUP_ROOT, "0::", "memory.events", "memory.max", "memory.peak", "memory.events", "oom "},
    {CGROUP_ROOT "/memory", ":memory:", "memory.oom_control", "memory.limit_in_bytes",
     "memory.max_usage_in_bytes", "memory.failcnt", ""}};

typedef struct {
    ucsd_shortage_t shortage;
    uint64_t kills;
    const char *cgroup; /* whose counter that is; NULL for the node's */
} counters_t;

/* The number on the line that starts with @a label. */
static bool read_number(const char *directory, const char *name, const char *label,
                        uint64_t *value_p)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    const char *text = ucsd_file_text(&arena, ucsd_strf(&arena, "%s/%s", directory, name));
    ucsd_list_t lines = ucsd_list_split(text ?: "", &arena, "\n");

    UCSD_FOR_EACH (const char, line, &lines) {
        if (ucsd_starts_with(line, label)) {
            const char *number = line + strlen(label);

            number += strspn(number, " ");
            return ucsd_parse_number(&number, 10, value_p);
        }
    }
    return false;
}

/* The lines are "4:memory:/PATH" for version 1, and "0::/PATH" for version 2. */
static char *find_cgroup(pid_t pid, const version_t *version, ucsd_arena_t *arena)
{
    const char *text = ucsd_file_text(arena, ucsd_strf(arena, "/proc/%d/cgroup", pid));
    const char *line = strstr(text ?: "", version->label);
    const char *path = line != NULL ? line + strlen(version->label) : "";
    int length = (int)strcspn(path, "\n");

    return ucsd_strf(arena, "%s%.*s", version->root, length > 1 ? length : 0, path);
}

/*
 * The count is that of the innermost cgroup that has one, since those above also hold others'
 * processes. The limit is the innermost that has been hit.
 */
static void read_cgroups(char *path, const version_t *version, ucsd_arena_t *arena,
                         counters_t *counters)
{
    ucsd_shortage_t *shortage = &counters->shortage;

    for (; ucsd_starts_with(path, version->root); *strrchr(path, '/') = '\0') {
        uint64_t limit;
        uint64_t hits;

        if (counters->cgroup == NULL &&
            read_number(path, version->events, "oom_kill ", &counters->kills)) {
            counters->cgroup = ucsd_keep(arena, path);
            shortage->counter = ucsd_strf(arena, "%s/%s", path, version->events);
            read_number(path, version->peak, "", &shortage->peak);
        }
        if (read_number(path, version->limit, "", &limit) && limit < LIMIT_MAX &&
            read_number(path, version->hits, version->hits_label, &hits) && hits > 0) {
            shortage->limit = limit;
            read_number(path, version->peak, "", &shortage->peak);
            return;
        }
    }
}

static uint64_t read_node_total(void)
{
    uint64_t kibibytes = 0;

    read_number("/proc", "meminfo", "MemTotal:", &kibibytes);
    return kibibytes * 1024;
}

static counters_t read_counters(pid_t pid, ucsd_arena_t *arena)
{
    counters_t counters = {0};

    for (size_t i = 0; i < UCSD_COUNT(versions) && counters.cgroup == NULL; i++) {
        read_cgroups(find_cgroup(pid, &versions[i], arena), &versions[i], arena, &counters);
    }
    if (counters.cgroup == NULL && read_number("/proc", "vmstat", "oom_kill ", &counters.kills)) {
        counters.shortage.counter = "/proc/vmstat";
    }
    counters.shortage.node_total = read_node_total();
    return counters;
}

static ucsd_list_t weigh(const ucsd_list_t *ranks, ucsd_arena_t *arena)
{
    ucsd_list_t holdings = {0};
    char kibibytes[32];

    UCSD_FOR_EACH (const ucsd_process_t, rank, ranks) {
        ucsd_holding_t *holding = UCSD_NEW(arena, ucsd_holding_t);

        ucsd_linux_status(rank->identity.pid, "VmRSS:", kibibytes, sizeof(kibibytes));
        *holding = (ucsd_holding_t){rank->identity.rank, strtoull(kibibytes, NULL, 10) * 1024};
        if (holding->bytes > 0) {
            ucsd_list_add(&holdings, arena, holding);
        }
    }
    return holdings;
}

static void add_shortage(ucsd_job_t *job, const ucsd_shortage_t *shortage)
{
    ucsd_identity_t here;

    ucsd_identity_read_host(&here);
    ucsd_job_host(job, here.host)->shortage =
        ucsd_checked(ucsd_arena_copy(&job->arena, shortage, sizeof(*shortage)));
}

bool ucsd_memory_look(ucsd_memory_watch_t *watch)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    counters_t counters = read_counters(getpid(), &arena);
    bool has_risen = watch->has_looked && counters.kills > watch->kills;

    if (counters.shortage.counter != NULL) {
        watch->has_looked = true;
        watch->kills = counters.kills;
    }
    watch->killed_at = has_risen ? ucsd_now() : watch->killed_at;
    return has_risen;
}

void ucsd_memory_weigh(ucsd_memory_watch_t *watch, const ucsd_list_t *ranks)
{
    if (ranks->count > 0) {
        ucsd_arena_reset(&watch->arena);
        watch->holdings = weigh(ranks, &watch->arena);
    }
}

void ucsd_memory_add_watched(ucsd_memory_watch_t *watch, ucsd_time_t since, ucsd_job_t *job)
{
    ucsd_memory_look(watch);
    if (watch->killed_at == 0 || watch->killed_at < since) {
        return;
    }

    ucsd_shortage_t shortage = read_counters(getpid(), &job->arena).shortage;
    UCSD_FOR_EACH (const ucsd_holding_t, holding, &watch->holdings) {
        ucsd_list_add(&shortage.holdings, &job->arena,
                      ucsd_checked(ucsd_arena_copy(&job->arena, holding, sizeof(*holding))));
    }
    if (shortage.counter != NULL) {
        add_shortage(job, &shortage);
    }
}

/*
 * The cgroup that a scheduler has made for the job of @a process (NULL for this one), if @a cgroup
 * lies in it; else NULL. Slurm names it "job_12", PBS "12.server" and LSF "job.12.1700000000".
 */
static char *find_jobs_cgroup(const char *cgroup, const ucsd_process_t *process,
                              ucsd_arena_t *arena)
{
    static const struct {
        const char *variable;
        const char *before, *after;
    } schedulers[] = {
        {"SLURM_JOB_ID", "/job_", "/"}, {"PBS_JOBID", "/", "/"}, {"LSB_JOBID", "/job.", "."}};
    char *path = ucsd_strf(arena, "%s/", cgroup);

    for (size_t i = 0; i < UCSD_COUNT(schedulers); i++) {
        const char *id = process != NULL
                             ? ucsd_environment_get(&process->environment, schedulers[i].variable)
                             : getenv(schedulers[i].variable);
        char *name = id != NULL && id[0] != '\0'
                         ? strstr(path, ucsd_strf(arena, "%s%s%s", schedulers[i].before, id,
                                                  schedulers[i].after))
                         : NULL;

        if (name != NULL) {
            *strchr(name + 1, '/') = '\0';
            return path;
        }
    }
    return NULL;
}

static bool has_counted_kill(const char *cgroup, const version_t *version)
{
    uint64_t kills;

    return read_number(cgroup, version->events, "oom_kill ", &kills) && kills > 0;
}

/* Version 1 counts a kill only where the process was, which under Slurm is a step or its task. */
static char *find_counting_cgroup(char *jobs, const version_t *version, ucsd_arena_t *arena)
{
    UCSD_AUTO(globfree) glob_t below = {0};

    if (has_counted_kill(jobs, version)) {
        return jobs;
    }
    glob(ucsd_strf(arena, "%s/step_*{,/task_*}", jobs), GLOB_BRACE, NULL, &below);
    for (size_t i = 0; i < below.gl_pathc; i++) {
        if (has_counted_kill(below.gl_pathv[i], version)) {
            return ucsd_strf(arena, "%s", below.gl_pathv[i]);
        }
    }
    return jobs;
}

bool ucsd_memory_add_jobs_own(const ucsd_list_t *ranks, ucsd_job_t *job)
{
    const ucsd_process_t *rank = ranks->count > 0 ? ranks->items[0] : NULL;
    pid_t pid = rank != NULL ? rank->identity.pid : getpid();

    for (size_t i = 0; i < UCSD_COUNT(versions); i++) {
        char *cgroup = find_cgroup(pid, &versions[i], &job->arena);
        char *jobs = find_jobs_cgroup(cgroup, rank, &job->arena);
        counters_t counters = {.shortage.node_total = read_node_total()};

        /* With no rank left, their step's cgroup may be gone too, but the job's may have its count.
         */
        if (jobs != NULL) {
            cgroup = rank != NULL ? cgroup : find_counting_cgroup(jobs, &versions[i], &job->arena);
            read_cgroups(cgroup, &versions[i], &job->arena, &counters);
        }
        if (counters.kills > 0) {
            counters.shortage.holdings = weigh(ranks, &job->arena);
            add_shortage(job, &counters.shortage);
            return true;
        }
    }
    return false;
}

void ucsd_memory_add_logged(const char *log, ucsd_job_t *job)
{
    ucsd_list_t kills = ucsd_logged_kills(log, &job->arena);

    UCSD_FOR_EACH (const ucsd_logged_kill_t, kill, &kills) {
        if (find_jobs_cgroup(kill->cgroup, NULL, &job->arena) != NULL) {
            add_shortage(job, &(ucsd_shortage_t){.counter = UCSD_KERNEL_LOG,
                                                 .limit = kill->limit,
                                                 .peak = kill->usage,
                                                 .node_total = read_node_total()});
        }
    }
}
