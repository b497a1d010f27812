/* Slurm's srun. It forwards the whole environment, unless --export or the batch job limits it. */
#include "base/text.h"
#include "launch/endings.h"
#include "launch/hosts.h"
#include "launch/path.h"
#include "launch/running.h"
#include "protocol/environment.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define STEP_NAME "ucs-debug"

/* How long Slurm waits for a step that it has aborted. */
#define ENDING_TIME (32 * UCSD_SECOND)

/* Of all versions from 20.02 on. */
static const ucsd_syntax_t syntax = {
    .options[UCSD_TAKES_NOTHING] =
        "async consolidate-segments contiguous debugger-test disable-status|X exact help|h "
        "hold|H interactive label|l multi-prog no-allocate|Z overcommit|O oversubscribe|s "
        "parsable preserve-env|E quiet|Q quit-on-interrupt reboot spread-job spread-segments "
        "stepmgr test-only unbuffered|u usage use-min-nodes verbose|v version|V "
        "wait-for-children whole",
    .options[UCSD_TAKES_ATTACHED] =
        "bcast compress exclusive external-launcher immediate|I kill-on-bad-exit|K nice "
        "no-kill|k oom-kill-step overlap propagate pty resv-ports send-libs x11",
    .options[UCSD_TAKES_ONE] =
        "accel-bind account|A acctg-freq autocomplete bb bbf bcast-exclude begin|b chdir|D "
        "cluster-constraint clusters|cluster|M comment constraint|C container container-id "
        "context core-spec|S cores-per-socket cpu-bind|cpu_bind cpu-freq cpus-per-gpu "
        "cpus-per-task|c deadline delay-boot dependency|d distribution|m epilog error|e "
        "exclude|x export extra extra-node-info|B gid gpu-bind gpu-freq gpus|G gpus-per-node "
        "gpus-per-socket gpus-per-task gres gres-flags het-group|pack-group hint ignore-signals "
        "input|i job-name|J jobid licenses|L mail-type mail-user mcs-label mem mem-bind "
        "mem-per-cpu mem-per-gpu mem-update mincpus mpi msg-timeout network nodefile|F "
        "nodelist|w nodes|N ntasks|n ntasks-per-core ntasks-per-gpu "
        "ntasks-per-node|tasks-per-node ntasks-per-socket ntasks-per-tres open-mode output|o "
        "partition|p power prefer priority profile prolog qos|q relative|r reservation "
        "resources runtime segment signal slurmd-debug sockets-per-node switches task-epilog "
        "task-prolog thread-spec threads|T threads-per-core time|t time-min tmp treewidth "
        "tres-bind tres-per-task uid wait|W wckey",
    .clusters = UCSD_CLUSTERS_GETOPT,
    .allows_equals = true,
    .allows_abbreviations = true,
};

/* After ALL, srun's own variables win. Those that only we have set must not hide the list's. */
static void yield_to_list(const ucsd_command_t *command, const ucsd_list_t *items,
                          ucsd_arena_t *arena)
{
    const char *preload = getenv("LD_PRELOAD") ?: "";

    if (ucsd_environment_get(items, "LD_PRELOAD") != NULL &&
        (strcmp(preload, command->library) == 0 ||
         strcmp(preload, ucsd_library_for_any_program(command->library, arena)) == 0)) {
        unsetenv("LD_PRELOAD");
    }
    if (ucsd_environment_get(items, "ASAN_OPTIONS") != NULL &&
        strcmp(getenv("ASAN_OPTIONS") ?: "", UCSD_ASAN_SETTING) == 0) {
        unsetenv("ASAN_OPTIONS");
    }
}

/* srun reads the list up to a NONE. */
static const char *extend(ucsd_command_t *command, const char *list)
{
    char *rest = ucsd_keep(&command->arena, list);
    ucsd_list_t items = {0};
    bool has_all = false;

    for (const char *item; (item = strsep(&rest, ",")) != NULL && strcasecmp(item, "NONE") != 0;) {
        has_all |= strcasecmp(item, "ALL") == 0;
        ucsd_list_add(&items, &command->arena, item);
    }
    if (has_all) {
        yield_to_list(command, &items, &command->arena);
        return ucsd_command_merge_list(command, list, ',');
    }
    return ucsd_command_extend_list(command, ucsd_list_join(&items, &command->arena, ","), ',');
}

static void prepare(ucsd_command_t *command)
{
    static const char *const variables[] = {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"};

    for (size_t i = 0; i < UCSD_COUNT(variables); i++) {
        const char *list = getenv(variables[i]);

        if (list != NULL) {
            setenv(variables[i], extend(command, list), 1);
        }
    }
    UCSD_FOR_EACH (const ucsd_launcher_option_t, option, &command->parsed.options) {
        const ucsd_option_value_t *value = &option->values[0];

        if (!ucsd_option_is(option, "export")) {
            continue;
        }
        if (value->offset > 0) {
            ucsd_command_insert(command, value->index, UCSD_NAMES("--export"));
        }
        ucsd_command_set(command, &(ucsd_option_value_t){.index = value->index},
                         extend(command, value->text));
    }
}

/* Without a place of its own, stderr goes where stdout does. */
static bool hides_stderr(const ucsd_command_t *command)
{
    const char *output = ucsd_parsed_value(&command->parsed, "output");
    const char *error = ucsd_parsed_value(&command->parsed, "error");

    output = output ?: getenv("SRUN_OUTPUT") ?: getenv("SLURM_STDOUTMODE");
    error = error ?: getenv("SRUN_ERROR") ?: getenv("SLURM_STDERRMODE");
    return strcasecmp(error ?: output ?: "all", "all") != 0;
}

/* The lines that one of Slurm's commands prints, run as the launcher would. */
static ucsd_list_t ask_slurm(const ucsd_launch_t *launch, const char *const *arguments)
{
    const char *srun = launch->first.executable;
    const char *beside =
        ucsd_strf(launch->arena, "%.*s/%s", ucsd_dirname_length(srun), srun, arguments[0]);
    ucsd_program_t program = {.executable = ucsd_is_regular_file(beside) ? beside : arguments[0],
                              .environment = launch->second.environment};

    ucsd_list_add_all(&program.arguments, launch->arena, arguments);
    return ucsd_list_split(ucsd_program_output(&program, launch->arena), launch->arena, "\n");
}

/* A job, a task of an array, or a component of a heterogeneous job. */
typedef struct {
    const char *number; /* its own, even in an array or a heterogeneous job */
    const char *name;   /* "12", "12_3" or "12+1" */
    const char *nodes;
    const char *leader; /* the number in its ranks' SLURM_JOB_ID */
} allocation_t;

/* The running allocations that @a id names, or with NULL all of the user's. */
static ucsd_list_t find_allocations(const ucsd_launch_t *launch, const char *id)
{
    ucsd_arena_t *arena = launch->arena;
    const char *filter = id != NULL ? ucsd_strf(arena, "--jobs=%s", id)
                                    : ucsd_strf(arena, "--user=%u", launch->user);
    ucsd_list_t lines = ask_slurm(launch, UCSD_NAMES("squeue", "--noheader", "--states=R",
                                                     "--sort=-i", "--format=%A %i %N", filter));
    ucsd_list_t allocations = {0};

    UCSD_FOR_EACH (const char, line, &lines) {
        ucsd_list_t words = ucsd_list_split(line, arena, " ");
        if (words.count != 3) {
            continue;
        }

        allocation_t *each = UCSD_NEW(arena, allocation_t);
        *each = (allocation_t){words.items[0], words.items[1], words.items[2], words.items[0]};
        if (strchr(each->name, '+') != NULL) {
            each->leader = ucsd_strf(arena, "%.*s", (int)strcspn(each->name, "+"), each->name);
        }
        if (id == NULL || ucsd_is_one_of(id, UCSD_NAMES(each->number, each->name, each->leader))) {
            ucsd_list_add(&allocations, arena, each);
        }
    }
    return allocations;
}

/* @a name, such as " Name=", in a line of `scontrol --oneliner`. */
static const char *field_of(const char *line, const char *name, ucsd_arena_t *arena)
{
    const char *at = strstr(ucsd_strf(arena, " %s", line), name);

    return at != NULL
               ? ucsd_strf(arena, "%.*s", (int)strcspn(at + strlen(name), " "), at + strlen(name))
               : "";
}

/* A heterogeneous step is several of these, with one number. */
typedef struct {
    const allocation_t *allocation;
    long number;
    const char *nodes;
} step_t;

/* Add the numbered steps that the launcher started, or without one all but our own. */
static void add_steps(const ucsd_launch_t *launch, const allocation_t *allocation,
                      ucsd_list_t *steps)
{
    ucsd_arena_t *arena = launch->arena;
    const char *id = strchr(allocation->name, '_') != NULL ? allocation->name : allocation->number;
    ucsd_list_t lines = ask_slurm(launch, UCSD_NAMES("scontrol", "--oneliner", "show", "step", id));
    ucsd_identity_t here;

    ucsd_identity_read_host(&here);
    UCSD_FOR_EACH (const char, line, &lines) {
        const char *number = strchr(field_of(line, " StepId=", arena), '.') ?: ".";
        const char *owner = field_of(line, " SrunHost:Pid=", arena);
        bool is_wanted =
            launch->pid == 0 || (ucsd_starts_with(owner, here.host) &&
                                 ucsd_ends_with(owner, ucsd_strf(arena, ":%d", launch->pid)));

        if (is_wanted && isdigit((unsigned char)number[1]) &&
            strcmp(field_of(line, " Name=", arena), STEP_NAME) != 0) {
            step_t *step = UCSD_NEW(arena, step_t);

            *step = (step_t){allocation, strtol(number + 1, NULL, 10),
                             field_of(line, " NodeList=", arena)};
            ucsd_list_add(steps, arena, step);
        }
    }
}

/* The steps of the first job among @a allocations that has any. */
static ucsd_list_t find_steps(const ucsd_launch_t *launch, const ucsd_list_t *allocations)
{
    ucsd_list_t steps = {0};

    UCSD_FOR_EACH (const allocation_t, allocation, allocations) {
        const step_t *first = steps.count > 0 ? steps.items[0] : NULL;

        if (first == NULL || strcmp(first->allocation->leader, allocation->leader) == 0) {
            add_steps(launch, allocation, &steps);
        }
    }
    return steps;
}

static void copy_environment(ucsd_launch_t *launch)
{
    ucsd_launch_copy_environment(launch, UCSD_NAMES("SLURM_", "SRUN_", "SQUEUE_"));
    UCSD_FOR_EACH (const char, setting, &launch->first.environment) {
        if (ucsd_starts_with_one_of(setting,
                                    UCSD_NAMES("SLURM_CONF", "SLURM_JWT=", "SLURM_CLUSTERS="))) {
            ucsd_list_add(&launch->second.environment, launch->arena, setting);
        }
    }
}

/*
 * Add hosts, and the ids by which their ranks are known: "JOB.STEP", or "JOB" if @a step is
 * negative. An mpirun in the job has its daemons in a step, but its local ranks in none.
 */
static void join(ucsd_launch_t *launch, const allocation_t *allocation, const char *nodes,
                 long step)
{
    const char *suffix = step >= 0 ? ucsd_strf(launch->arena, ".%ld", step) : "";
    const char *id = strchr(allocation->name, '+') != NULL ? allocation->name : allocation->number;
    size_t known = launch->hosts.count;

    ucsd_hosts_add_list(launch, nodes);
    for (size_t i = known; i < launch->hosts.count; i++) {
        *ucsd_table_named_slot(&launch->allocation_of_host, launch->arena, launch->hosts.items[i]) =
            (void *)id;
    }
    launch->key = ucsd_strf(launch->arena, "%s%s%s,%s%s,", launch->key ?: "", allocation->leader,
                            suffix, allocation->number, suffix);
}

static void examine(ucsd_launch_t *launch)
{
    ucsd_parsed_t parsed = ucsd_syntax_parse(&syntax, &launch->first.arguments, launch->arena);

    /* An srun that made its own allocation has its id only in its memory. */
    const char *id =
        ucsd_parsed_value(&parsed, "jobid") ?: ucsd_launch_getenv(launch, "SLURM_JOB_ID");

    copy_environment(launch);
    ucsd_list_t allocations = find_allocations(launch, id);
    ucsd_list_t steps = find_steps(launch, &allocations);
    UCSD_FOR_EACH (const step_t, step, &steps) {
        join(launch, step->allocation, step->nodes, step->number);
    }
    if (steps.count == 0 && id != NULL) {
        UCSD_FOR_EACH (const allocation_t, allocation, &allocations) {
            join(launch, allocation, allocation->nodes, -1);
        }
    }
    if (launch->hosts.count == 0) {
        launch->key = "none";
        launch->second.executable = NULL;
    }
}

/* The number of the step that @a wanted names, or with NULL the latest; -1 if there is none. */
static long choose_step(const ucsd_list_t *steps, const char *wanted)
{
    long chosen = -1;

    UCSD_FOR_EACH (const step_t, step, steps) {
        if (wanted == NULL || step->number == strtol(wanted, NULL, 10)) {
            chosen = UCSD_MAX(chosen, step->number);
        }
    }
    return chosen;
}

ucsd_launch_t *ucsd_launch_of_slurm_job(const char *id, ucsd_arena_t *arena)
{
    ucsd_launch_t *launch = UCSD_NEW(arena, ucsd_launch_t);
    char *srun = UCSD_NEW_ARRAY(arena, char, PATH_MAX);

    if (id == NULL || !ucsd_find_program("srun", srun, PATH_MAX)) {
        return NULL;
    }
    *launch = (ucsd_launch_t){.arena = arena,
                              .launcher = &ucsd_slurm,
                              .user = geteuid(),
                              .kind = ucsd_slurm.kind,
                              .first.executable = srun,
                              .second.executable = srun};
    ucsd_list_add_all(&launch->first.environment, arena, (const char *const *)environ);
    ucsd_list_add(&launch->second.arguments, arena, srun);
    copy_environment(launch);

    const char *dot = strchr(id, '.');
    ucsd_list_t allocations =
        find_allocations(launch, ucsd_strf(arena, "%.*s", (int)strcspn(id, "."), id));
    ucsd_list_t steps = find_steps(launch, &allocations);
    long step = choose_step(&steps, dot != NULL ? dot + 1 : NULL);

    UCSD_FOR_EACH (const allocation_t, allocation, &allocations) {
        join(launch, allocation, allocation->nodes, step);
    }
    return launch->hosts.count > 0 && (dot == NULL || step >= 0) ? launch : NULL;
}

/*
 * SLURM_OVERLAP stands in for --overlap, which 20.02 refuses. Before 22.05 that shares no GPUs,
 * so the collector must ask for none.
 */
static void place(const ucsd_launch_t *launch, const ucsd_list_t *hosts, ucsd_list_t *arguments)
{
    const char *first = hosts->count > 0 ? hosts->items[0] : launch->hosts.items[0];
    ucsd_list_t id = ucsd_list_split(ucsd_table_find_named(&launch->allocation_of_host, first),
                                     launch->arena, "+");

    if (id.count > 1) {
        ucsd_list_add_all(arguments, launch->arena, UCSD_NAMES("--het-group", id.items[1]));
    }
    ucsd_list_add_all(arguments, launch->arena,
                      UCSD_NAMES("--jobid", id.items[0], "--job-name", STEP_NAME, "--gres=none",
                                 "--mem=0", "--cpus-per-task=1", "--cpu-bind=none", "--mpi=none",
                                 "--input=none", "--chdir=/", "--export=ALL",
                                 "--kill-on-bad-exit=0", "--ntasks-per-node=1"));
    if (hosts->count > 0) {
        const char *count = ucsd_strf(launch->arena, "%zu", hosts->count);

        ucsd_list_add_all(arguments, launch->arena,
                          UCSD_NAMES("--nodes", count, "--ntasks", count, "--nodelist",
                                     ucsd_list_join(hosts, launch->arena, ",")));
    }
}

static bool owns(const char *key, const ucsd_process_t *process, ucsd_arena_t *arena)
{
    const char *job = ucsd_environment_get(&process->environment, "SLURM_JOB_ID") ?: "";
    const char *step = ucsd_environment_get(&process->environment, "SLURM_STEP_ID");
    ucsd_list_t ids = ucsd_list_split(key, arena, ",");

    UCSD_FOR_EACH (const char, id, &ids) {
        const char *dot = strchr(id, '.');

        if (strlen(job) == strcspn(id, ".") && ucsd_starts_with(id, job) &&
            (dot == NULL || step == NULL || strcmp(dot + 1, step) == 0)) {
            return true;
        }
    }
    return false;
}

/* "srun: error: n3: task 4: Killed", or "Out Of Memory", or "Exited with exit code 137" */
static ucsd_message_kind_t read_ending(const char *line, ucsd_ending_message_t *message)
{
    ucsd_ending_t *ending = &message->ending;
    const char *how = strrchr(line, ':');
    int status;

    bool is_ending_job = ucsd_now() < message->ending_job_until;

    *message = (ucsd_ending_message_t){.ending.may_be_launchers = is_ending_job,
                                       .ending_job_until = message->ending_job_until};
    if (ucsd_starts_with(line, "srun: ") &&
        (strstr(line, "Job step aborted") != NULL || strstr(line, "Terminating ") != NULL)) {
        message->ending_job_until = ucsd_deadline(ENDING_TIME);
    }
    if (ucsd_starts_with(line, "srun: error: task ") && strstr(line, "launch failed") != NULL) {
        *ending = (ucsd_ending_t){.rank = -1, .status = EXIT_FAILURE};
        return UCSD_SAYS_ENDING;
    }
    if (!ucsd_starts_with(line, "srun: error: ") ||
        !(ucsd_number_after(line, ": task ", &ending->rank) ||
          ucsd_number_after(line, ": tasks ", &ending->rank))) {
        return UCSD_SAYS_NOTHING;
    }

    ucsd_word_after(line, "error: ", message->host, sizeof(message->host));
    ending->is_out_of_memory = strstr(how, "Out Of Memory") != NULL;
    ending->signal = ending->is_out_of_memory ? SIGKILL : 0;
    for (int signo = 1; signo < SIGRTMIN && ending->signal == 0; signo++) {
        ending->signal = ucsd_starts_with(how + strspn(how, ": "), strsignal(signo)) ? signo : 0;
    }
    if (ucsd_number_after(how, "exit code ", &status)) {
        ucsd_ending_set_status(ending, status);
    }
    return ending->signal != 0 || ending->status != 0 ? UCSD_SAYS_ENDING : UCSD_SAYS_NOTHING;
}

const ucsd_launcher_t ucsd_slurm = {
    .kind = "slurm",
    .commands = UCSD_NAMES("srun"),
    .version_signs = UCSD_NAMES("slurm"),
    .ending_starts = UCSD_NAMES("srun: "),
    .missing_program_sign = "execve()",
    .syntax = &syntax,
    .prepare = prepare,
    .hides_stderr = hides_stderr,
    .session_option = "pty",
    .examine = examine,
    .place = place,
    .owns = owns,
    .read_ending = read_ending,
};
