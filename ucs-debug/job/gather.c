/*
 * One dead node stalls a whole launch. So the hosts of a launch that fails, or stays silent for a
 * while, are split and asked again, until each host that does not answer stands alone.
 */
#include "job/gather.h"

#include "capture/probes/sockets.h"
#include "capture/proc.h"
#include "job/pieces.h"
#include "launch/endings.h"
#include "launch/hosts.h"
#include "protocol/environment.h"

#include <poll.h>
#include <stdio.h>
#include <strings.h>

#define SPLIT_WAYS       16
#define LAUNCHES_MAX     32   /* at once: each may have an ssh for every one of its hosts */
#define HOSTS_PER_LAUNCH 4096 /* the kernel limits the length of one argument */
#define TRIES_ALONE      2
#define TICK             50
#define QUIET_TIME       UCSD_SECOND

/* As parts of the budget. */
#define SPLIT_AFTER   8
#define GIVE_UP_AFTER 3

volatile sig_atomic_t ucsd_is_interrupted;

typedef struct {
    const char *name;
    const char *short_name;
    ucsd_list_t addresses;
    int tries_alone;
    bool has_greeted; /* its collector runs, so its answer is worth waiting for */
    bool was_reached;
    bool is_done;
} target_t;

typedef struct run run_t;

typedef struct {
    run_t *run;
    ucsd_list_t targets; /* empty for this node, and for a launcher that knows its nodes */
    bool is_local;
    bool is_running;
    bool was_split;
    ucsd_time_t heard; /* when it started, or last gave anything */
    ucsd_child_t child;
    ucsd_assembler_t assembler;
} attempt_t;

struct run {
    ucsd_gathering_t *gathering;
    ucsd_arena_t *arena;
    ucsd_list_t targets, attempts;
    ucsd_table_t by_name, answered;
    size_t started; /* attempts; the rest wait for their turn */
    bool is_enough;
};

static void interrupt(int signo)
{
    ucsd_is_interrupted = signo;
}

void ucsd_catch_interruptions(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};

    for (size_t i = 0; i < UCSD_COUNT(signals); i++) {
        struct sigaction old;

        if (sigaction(signals[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN) {
            sigaction(signals[i], &(struct sigaction){.sa_handler = interrupt}, NULL);
        }
    }
}

static void dismiss(int signo)
{
    ucsd_is_interrupted = ucsd_is_interrupted ?: signo;
}

void ucsd_catch_dismissal(void)
{
    sigaction(UCSD_DISMISSAL, &(struct sigaction){.sa_handler = dismiss}, NULL);
}

/* A launcher's name for a node may be an alias, or an address. */
static target_t *find_target(attempt_t *attempt, const ucsd_list_t *names)
{
    target_t *named = ucsd_table_find_named(&attempt->run->by_name, names->items[0]);

    if (attempt->targets.count == 1 || named != NULL || attempt->is_local) {
        return attempt->targets.count == 1 ? attempt->targets.items[0] : named;
    }
    UCSD_FOR_EACH (target_t, target, &attempt->targets) {
        if (!target->is_done && target->addresses.count == 0) {
            target->addresses = ucsd_host_addresses(
                attempt->run->arena,
                strchr(target->name, '@') != NULL ? strchr(target->name, '@') + 1 : target->name);
        }
        if (!target->is_done && target->addresses.count > 0 &&
            !ucsd_starts_with(target->addresses.items[0], "127.") &&
            ucsd_list_has(names, target->addresses.items[0])) {
            return target;
        }
    }
    return NULL;
}

/* The first line has the node's name and addresses. With nothing after that, it is a greeting. */
static void take_message(const char *message, size_t size, void *arg)
{
    attempt_t *attempt = arg;
    run_t *run = attempt->run;
    size_t heading = UCSD_MIN(strcspn(message, "\n") + 1, size);
    ucsd_list_t names =
        ucsd_list_split(ucsd_strf(run->arena, "%.*s", (int)heading, message), run->arena, " \n");
    target_t *target = names.count > 0 ? find_target(attempt, &names) : NULL;

    attempt->heard = ucsd_now();
    if (target != NULL) {
        target->has_greeted = target->was_reached = true;
        target->is_done |= heading < size;
    }

    void **is_known =
        heading < size ? ucsd_table_slot(&run->answered, run->arena, message, heading) : NULL;
    if (is_known != NULL && *is_known == NULL) {
        *is_known = run;
        run->is_enough |=
            run->gathering->on_answer(message + heading, size - heading, run->gathering->arg);
    }
}

static attempt_t *plan(run_t *run, ucsd_list_t targets)
{
    attempt_t *attempt = UCSD_NEW(run->arena, attempt_t);

    attempt->run = run;
    attempt->targets = targets;
    attempt->assembler.on_message = take_message;
    attempt->assembler.arg = attempt;
    ucsd_list_add(&run->attempts, run->arena, attempt);
    return attempt;
}

static ucsd_list_t unanswered(run_t *run, const ucsd_list_t *targets, bool with_greeted)
{
    ucsd_list_t left = {0};

    UCSD_FOR_EACH (const target_t, target, targets) {
        if (!target->is_done && (with_greeted || !target->has_greeted)) {
            ucsd_list_add(&left, run->arena, target);
        }
    }
    return left;
}

static void plan_in_parts(run_t *run, const ucsd_list_t *targets, size_t part_size)
{
    for (size_t first = 0; first < targets->count; first += part_size) {
        size_t count = UCSD_MIN(part_size, targets->count - first);
        target_t *target = targets->items[first];

        if (count > 1 || target->tries_alone++ < TRIES_ALONE) {
            plan(run, (ucsd_list_t){targets->items + first, count});
        }
    }
}

/* One launch cannot span the components of a heterogeneous job. */
static void plan_by_allocation(run_t *run, const ucsd_list_t *targets)
{
    const ucsd_table_t *allocation_of = &run->gathering->launch->allocation_of_host;
    ucsd_table_t by_allocation = {0};
    ucsd_list_t groups = {0};

    UCSD_FOR_EACH (const target_t, target, targets) {
        const char *id = ucsd_table_find_named(allocation_of, target->name) ?: "";
        void **group = ucsd_table_named_slot(&by_allocation, run->arena, id);

        if (*group == NULL) {
            *group = UCSD_NEW(run->arena, ucsd_list_t);
            ucsd_list_add(&groups, run->arena, *group);
        }
        ucsd_list_add(*group, run->arena, target);
    }
    UCSD_FOR_EACH (const ucsd_list_t, group, &groups) {
        plan_in_parts(run, group, HOSTS_PER_LAUNCH);
    }
}

static void start(run_t *run, attempt_t *attempt)
{
    const ucsd_gathering_t *gathering = run->gathering;
    const ucsd_launch_t *launch = gathering->launch;
    const char *self = ucsd_proc_link(run->arena, getpid(), "exe") ?: "ucs-debug";
    ucsd_program_t program =
        attempt->is_local ? (ucsd_program_t){.executable = self} : launch->second;
    ucsd_list_t hosts = {0};

    program.arguments = (ucsd_list_t){0};
    if (!attempt->is_local) {
        UCSD_FOR_EACH (const target_t, target, &attempt->targets) {
            ucsd_list_add(&hosts, run->arena, target->name);
        }
        ucsd_list_add_all(&program.arguments, run->arena,
                          (const char *const *)launch->second.arguments.items);
        launch->launcher->place(launch, &hosts, &program.arguments);
    }
    ucsd_list_add_all(&program.arguments, run->arena,
                      UCSD_NAMES(self, UCSD_COLLECTOR_COMMAND, launch->kind, launch->key,
                                 ucsd_strf(run->arena, "%u", launch->user),
                                 ucsd_strf(run->arena, "%ld", gathering->budget)));
    ucsd_list_add_all(&program.arguments, run->arena, gathering->question);

    attempt->child = ucsd_child_start(&program);
    attempt->heard = ucsd_now();
    attempt->is_running = true;
    ucsd_list_add(&run->gathering->children, run->arena, &attempt->child);
}

static void read_output(attempt_t *attempt)
{
    char bytes[65536];
    ssize_t count = 1;

    for (int round = 0; round < 64 && attempt->child.output >= 0 && count > 0; round++) {
        if ((count = read(attempt->child.output, bytes, sizeof(bytes))) > 0) {
            ucsd_assembler_feed(&attempt->assembler, bytes, (size_t)count);
        } else if (count == 0) {
            close(attempt->child.output);
            attempt->child.output = -1;
        }
    }
}

/* Returns whether it is still worth waiting for. */
static bool tend(run_t *run, attempt_t *attempt)
{
    ucsd_time_t budget = run->gathering->budget;
    bool has_ended = ucsd_child_has_ended(&attempt->child);

    read_output(attempt);
    if (attempt->targets.count == 0) {
        run->gathering->is_complete |=
            has_ended && attempt->child.status == 0 && !attempt->is_local;
        return !has_ended && !(attempt->is_local && run->answered.count > 0);
    }

    ucsd_time_t silence = ucsd_now() - attempt->heard;
    size_t left = 0;
    size_t greeted = 0;
    UCSD_FOR_EACH (const target_t, target, &attempt->targets) {
        left += !target->is_done;
        greeted += !target->is_done && target->has_greeted;
    }

    bool is_stalled =
        attempt->targets.count > 1 && !attempt->was_split && silence > budget / SPLIT_AFTER;
    if (left > 0 && (is_stalled || (has_ended && (!attempt->was_split || greeted > 0)))) {
        ucsd_list_t again = unanswered(run, &attempt->targets, has_ended);

        UCSD_FOR_EACH (target_t, target, &again) {
            target->has_greeted = false;
        }
        plan_in_parts(run, &again, (again.count + SPLIT_WAYS - 1) / SPLIT_WAYS);
        attempt->was_split = true;
    }
    return left > 0 && !has_ended &&
           (greeted > 0 || (!attempt->was_split && silence < budget / GIVE_UP_AFTER));
}

/* Returns whether anything is left to wait for. */
static bool advance(run_t *run)
{
    struct pollfd outputs[LAUNCHES_MAX];
    size_t running = 0;

    UCSD_FOR_EACH (attempt_t, attempt, &run->attempts) {
        if (attempt_index == run->started && running < LAUNCHES_MAX) {
            start(run, attempt);
            run->started++;
        }
        if (attempt->is_running && (attempt->is_running = tend(run, attempt)) &&
            running < LAUNCHES_MAX) {
            outputs[running++] = (struct pollfd){.fd = attempt->child.output, .events = POLLIN};
        }
    }
    if (running > 0 && !run->is_enough) {
        poll(outputs, running, TICK);
    }
    return !run->is_enough && (running > 0 || run->started < run->attempts.count);
}

static bool is_called_off(const ucsd_gathering_t *gathering)
{
    struct pollfd news = {.fd = gathering->news_fd, .events = POLLIN};

    return ucsd_is_interrupted || (news.fd != 0 && poll(&news, 1, 0) > 0);
}

static void wait_for_answers(run_t *run, ucsd_time_t began)
{
    ucsd_time_t deadline = began + run->gathering->budget;
    ucsd_time_t shown = 0;
    char line[128];

    while (advance(run) && ucsd_now() < deadline && !is_called_off(run->gathering)) {
        if (run->gathering->shows_progress &&
            ucsd_now() > UCSD_MAX(began, shown - QUIET_TIME * 3 / 4) + QUIET_TIME &&
            isatty(STDERR_FILENO)) {
            shown = ucsd_now();
            snprintf(line, sizeof(line),
                     "\rucs-debug: reading the ranks: %zu of %zu nodes so far, %ld s left \033[K",
                     run->targets.count - unanswered(run, &run->targets, true).count,
                     run->targets.count, (deadline - shown) / UCSD_SECOND);
            ucsd_write_all(STDERR_FILENO, line, strlen(line));
        }
    }
    if (shown != 0) {
        ucsd_write_all(STDERR_FILENO, "\r\033[K", strlen("\r\033[K"));
    }
}

static void add_target(run_t *run, const char *name)
{
    target_t *target = UCSD_NEW(run->arena, target_t);

    target->name = name;
    target->short_name = ucsd_short_host(name, run->arena);
    *ucsd_table_named_slot(&run->by_name, run->arena, target->short_name) = target;
    ucsd_list_add(&run->targets, run->arena, target);
}

/* If a wanted node goes by another name in the launcher's list, all of that list is asked. */
static void choose_targets(run_t *run)
{
    const ucsd_gathering_t *gathering = run->gathering;
    const ucsd_list_t *known = &gathering->launch->hosts;
    ucsd_list_t chosen = {0};

    UCSD_FOR_EACH (const char, name, known) {
        if (gathering->hosts != NULL &&
            ucsd_list_has(gathering->hosts, ucsd_short_host(name, run->arena))) {
            ucsd_list_add(&chosen, run->arena, name);
        }
    }

    const ucsd_list_t *asked = known;
    if (gathering->hosts != NULL && known->count == 0) {
        asked = gathering->hosts;
    } else if (gathering->hosts != NULL && chosen.count >= gathering->hosts->count) {
        asked = &chosen;
    }
    UCSD_FOR_EACH (const char, name, asked) {
        if (!ucsd_list_has(&gathering->silent, name)) {
            add_target(run, name);
        }
    }
}

void ucsd_gather(ucsd_gathering_t *gathering)
{
    run_t *run = UCSD_NEW(gathering->launch->arena, run_t);
    ucsd_time_t began = ucsd_now();

    *run = (run_t){.gathering = gathering, .arena = gathering->launch->arena};
    choose_targets(run);

    /* This node needs no launcher, and for many jobs it is the only one. */
    plan(run, (ucsd_list_t){0})->is_local = true;
    wait_for_answers(run, began);
    if (!run->is_enough && !is_called_off(gathering) &&
        gathering->launch->second.executable != NULL) {
        ucsd_list_t left = unanswered(run, &run->targets, true);

        plan_by_allocation(run, &left);
        if (gathering->launch->hosts.count == 0 && run->targets.count == 0) {
            plan(run, left);
        }
        wait_for_answers(run, began);
    }

    UCSD_FOR_EACH (const target_t, target, &run->targets) {
        if (!target->is_done && !run->is_enough) {
            ucsd_list_add(target->was_reached ? &gathering->unfinished : &gathering->silent,
                          run->arena, target->name);
        }
    }

    ucsd_relevance_t best = UCSD_RELEVANCE_NONE;
    UCSD_FOR_EACH (attempt_t, attempt, &run->attempts) {
        if (attempt->assembler.relevance > best ||
            ucsd_says_not_installed(attempt->assembler.remark)) {
            best = UCSD_MAX(best, attempt->assembler.relevance);
            gathering->remark = attempt->assembler.remark;
        }
        ucsd_assembler_release(&attempt->assembler);
    }
    gathering->is_complete |=
        run->is_enough ||
        (run->targets.count > 0 && gathering->silent.count + gathering->unfinished.count == 0);
}

void ucsd_gather_finish(ucsd_gathering_t *gathering)
{
    ucsd_children_stop(&gathering->children,
                       gathering->is_complete && !ucsd_is_interrupted ? UCSD_SECOND : 0);
    gathering->children = (ucsd_list_t){0};
}
