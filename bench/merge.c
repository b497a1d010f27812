/*
 * What it costs to merge a simulated job of up to 1,048,576 ranks, to give its verdict and to
 * render it. With a directory as its argument, it leaves the largest reports there.
 */
#include "analyze/conclude.h"
#include "model/history.h"
#include "model/json.h"
#include "model/json_mpi.h"
#include "render/render.h"

#include <sys/resource.h>
#include <sys/wait.h>

#define RANKS_PER_NODE 128
#define NODES          8192
#define LIBRARIES      40
#define ROUNDS         3
#define MEGABYTES_MAX  512
#define GROWTH_MAX     12.0

typedef struct {
    const char *name;
    ucsd_verdict_kind_t expected;
    bool is_ring;   /* each rank receives from the next; else one is late for a collective */
    bool is_cyclic; /* ranks are dealt to the nodes in turn, so that no node has a range */
    bool is_uneven; /* no two neighbours have sent equally many messages */
} scenario_t;

typedef struct {
    double merging, judging, rendering; /* seconds of CPU */
    long megabytes;
    size_t lines;
    bool is_right;
} cost_t;

static double cpu_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void put_group(FILE *out, const char *ranks, const char *call, int site)
{
    const char *const functions[] = {call, "exchange", "solve", "step", "main"};

    fprintf(out, "{\"ranks\":\"%s\",\"frames\":[", ranks);
    for (int i = 0; i < (int)UCSD_COUNT(functions); i++) {
        int line = 100 * i + (i == 1 ? site : 1);

        fprintf(out,
                "%s{\"function\":\"%s\",\"file\":\"src/%s.c\",\"line\":%d,\"module\":\"/sim/tide\","
                "\"offset\":\"0x%x\",\"build_id\":\"9f2c\",\"method\":\"cfi\"}",
                i > 0 ? "," : "", functions[i], functions[i], line,
                4096 + line + (i == 0 ? site : 0));
    }
    fputs("]}", out);
}

static void put_waits(FILE *out, const scenario_t *scenario, ucsd_rank_set_t *ranks,
                      const char *text, int size)
{
    const char *separator = "";

    if (!scenario->is_ring) {
        fprintf(out,
                "{\"ranks\":\"%s\",\"call\":\"MPI_Allreduce\",\"until\":\"all\",\"operations\":[{"
                "\"kind\":"
                "\"meeting\",\"call\":\"MPI_Allreduce\",\"awaited\":true,\"communicator\":\"MPI_"
                "COMM_WORLD\","
                "\"id\":\"0x1\",\"number\":1207}]}",
                text);
        return;
    }
    UCSD_FOR_EACH_RANK (rank, ranks) {
        fprintf(
            out,
            "%s{\"ranks\":\"%d\",\"call\":\"MPI_Recv\",\"until\":\"all\",\"operations\":[{\"kind\":"
            "\"receive\",\"call\":\"MPI_Recv\",\"awaited\":true,\"communicator\":\"MPI_COMM_"
            "WORLD\","
            "\"id\":\"0x1\",\"peer\":%d,\"tag\":7,\"own_rank\":%d}]}",
            separator, rank, (rank + 1) % size, rank);
        separator = ",";
    }
}

/* @a link is the number of the left one of the two ranks. */
static ucsd_channel_t make_channel(const scenario_t *scenario, int peer, int link)
{
    uint32_t count = 1000 + (scenario->is_uneven ? (uint32_t)link % 97 : 0);

    return (ucsd_channel_t){1, peer, 7, {count, 7 * count}, {count, 7 * count}};
}

/* Each rank has exchanged as many messages with each of its two neighbours as they have with it. */
static void put_progress(FILE *out, const scenario_t *scenario, ucsd_rank_set_t *ranks, int size,
                         ucsd_arena_t *arena)
{
    ucsd_progress_t previous = {0};

    UCSD_FOR_EACH_RANK (rank, ranks) {
        const int left = (rank + size - 1) % size;
        ucsd_channel_t *channels = UCSD_NEW_ARRAY(arena, ucsd_channel_t, 2);
        const ucsd_progress_t progress = {
            .completed = 4096, .channels = channels, .channel_count = 2};

        channels[0] = make_channel(scenario, left, left);
        channels[1] = make_channel(scenario, (rank + 1) % size, rank);

        json_t *text = ucsd_progress_to_json(&progress, rank, &previous);
        fprintf(out, ",\"%s\"", json_string_value(text));
        json_decref(text);
        previous = progress;
    }
}

static void put_membership(FILE *out, const char *ranks, int size, uint64_t collectives)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    const ucsd_module_record_t module = {.path = "/sim/tide", .build_id = "9f2c"};
    ucsd_frame_t frames[] = {{.module = &module, .offset = 4197},
                             {.module = &module, .offset = 4297}};
    ucsd_past_call_t calls[UCSD_MPI_HISTORY];

    for (size_t i = 0; i < UCSD_COUNT(calls); i++) {
        calls[i] = (ucsd_past_call_t){.call = "MPI_Allreduce",
                                      .count = 1,
                                      .root = -1,
                                      .type_size = 8,
                                      .type = "MPI_DOUBLE",
                                      .op = "MPI_SUM",
                                      .caller = {.frames = frames, .count = UCSD_COUNT(frames)}};
    }

    const ucsd_membership_t membership = {
        .comm = 1,
        .collectives = collectives,
        .latest = UCSD_MPI_Allreduce,
        .size = size,
        .name = "MPI_COMM_WORLD",
        .history = ucsd_history_format(calls, UCSD_COUNT(calls), &arena)};
    json_t *object = ucsd_membership_to_json(&membership, json_string(ranks));

    json_dumpf(object, out, JSON_COMPACT);
    json_decref(object);
}

/* As a collector would send it. One node in 64 has a stack of its own, and node 5 the odd rank. */
static void put_node(FILE *out, const scenario_t *scenario, int node, int nodes)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    ucsd_rank_set_t all = {0};
    ucsd_rank_set_t waiting = {0};
    bool has_odd = node == 5 && !scenario->is_ring;

    for (int i = 0; i < RANKS_PER_NODE; i++) {
        int rank = scenario->is_cyclic ? i * nodes + node : node * RANKS_PER_NODE + i;

        ucsd_rank_set_add(&all, &arena, rank);
        if (i > 0 || !has_odd) {
            ucsd_rank_set_add(&waiting, &arena, rank);
        }
    }

    const char *text = ucsd_rank_set_text(&waiting, &arena);
    const char *odd = has_odd ? ucsd_strf(&arena, "%d", ucsd_rank_set_first(&all)) : "";
    fprintf(out, "{\"format\":1,\"size\":%d,\"hosts\":{\"node%04d\":\"%s\"},\"groups\":[",
            nodes * RANKS_PER_NODE, node, ucsd_rank_set_text(&all, &arena));
    put_group(out, text, scenario->is_ring ? "PMPI_Recv" : "PMPI_Allreduce",
              node % 64 == 0 ? 2 + node / 64 : 1);
    fputc(',', out);
    put_group(out, odd, "store_halo", 999);
    fputs("],\"modules\":[", out);
    for (int i = 0; i < LIBRARIES; i++) {
        fprintf(out,
                "%s{\"path\":\"/usr/lib/lib%d.so\",\"build_id\":\"%040d\",\"host\":\"node%04d\"}",
                i > 0 ? "," : "", i, i, node);
    }
    fputs("],\"mpi\":{\"waits\":[", out);
    put_waits(out, scenario, &waiting, text, nodes * RANKS_PER_NODE);
    fputs("],\"communicators\":[", out);
    put_membership(out, text, nodes * RANKS_PER_NODE, 1207);
    fputc(',', out);
    put_membership(out, odd, nodes * RANKS_PER_NODE, 1206);
    fputs("],\"progress\":[\"\"", out);
    put_progress(out, scenario, &all, nodes * RANKS_PER_NODE, &arena);
    fputs("]}}", out);
}

static void merge_nodes(ucsd_job_t *job, const scenario_t *scenario, int nodes, cost_t *cost)
{
    for (int i = 0; i < nodes; i++) {
        char *text = NULL;
        size_t size = 0;
        FILE *out = ucsd_checked(open_memstream(&text, &size));

        put_node(out, scenario, (int)((long)i * 2731 % nodes),
                 nodes); /* nodes answer in any order */
        fclose(out);

        double start = cpu_seconds();
        cost->is_right &= ucsd_job_add_text(job, text, size) == NULL;
        cost->merging += cpu_seconds() - start;
        free(text);
    }
}

static cost_t simulate(const scenario_t *scenario, int nodes, const char *directory)
{
    static const char *const formats[] = {"text", "json", "html"};
    static ucsd_config_t config = {.report_detail = UCSD_DETAIL_NORMAL};
    cost_t cost = {.is_right = true};
    struct rusage usage;
    ucsd_job_t job;

    ucsd_job_init(&job, &config);
    merge_nodes(&job, scenario, nodes, &cost);

    double start = cpu_seconds();
    ucsd_job_compare(&job, &job, UCSD_SECOND);
    ucsd_job_conclude(&job);
    cost.judging = cpu_seconds() - start;
    cost.is_right &=
        job.verdict.kind == scenario->expected && job.missing.count == 0 &&
        ucsd_rank_set_size(&job.verdict.ranks) == (scenario->is_ring ? (size_t)job.size : 1);

    start = cpu_seconds();
    for (size_t i = 0; i < UCSD_COUNT(formats); i++) {
        FILE *out = ucsd_checked(
            directory != NULL
                ? fopen(ucsd_strf(&job.arena, "%s/%s.%s", directory, scenario->name, formats[i]),
                        "w+")
                : tmpfile());

        ucsd_find_format(formats[i])->render(&job, out);
        rewind(out);
        for (int byte; i == 0 && (byte = fgetc(out)) != EOF;) {
            cost.lines += byte == '\n';
        }
        fclose(out);
    }
    cost.rendering = cpu_seconds() - start;
    getrusage(RUSAGE_SELF, &usage);
    cost.megabytes = usage.ru_maxrss / 1024;
    return cost;
}

static double total(const cost_t *cost)
{
    return cost->merging + cost->judging + cost->rendering;
}

/* Each in a process of its own, so that its peak memory is its own. The fastest round counts. */
static void measure(const scenario_t *scenario, int nodes, const char *directory, cost_t *best)
{
    cost_t *cost = ucsd_checked(ucsd_shared_pages_alloc(sizeof(*cost)));

    fflush(stdout);
    if (fork() == 0) {
        *cost = simulate(scenario, nodes, directory);
        _exit(EXIT_SUCCESS);
    }
    wait(NULL);
    if (best->megabytes == 0 || !cost->is_right || total(cost) < total(best)) {
        *best = *cost;
    }
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"straggler", UCSD_VERDICT_HANG, false, false, false},
                                           {"uneven", UCSD_VERDICT_HANG, false, false, true},
                                           {"scattered", UCSD_VERDICT_HANG, false, true, false},
                                           {"ring", UCSD_VERDICT_DEADLOCK, true, false, false}};
    bool is_met = true;

    puts("job          ranks  merge s  verdict s  render s   MB  lines");
    for (size_t i = 0; i < UCSD_COUNT(scenarios); i++) {
        const int nodes[] = {NODES / 10, NODES};
        cost_t costs[2] = {0};

        for (int round = 0; round < 2 * ROUNDS; round++) {
            measure(&scenarios[i], nodes[round % 2], argc > 1 && round % 2 == 1 ? argv[1] : NULL,
                    &costs[round % 2]);
        }
        for (int size = 0; size < 2; size++) {
            printf("%-9s %8d %8.2f %10.3f %9.2f %4ld %6zu%s\n", scenarios[i].name,
                   nodes[size] * RANKS_PER_NODE, costs[size].merging, costs[size].judging,
                   costs[size].rendering, costs[size].megabytes, costs[size].lines,
                   costs[size].is_right ? "" : "  WRONG VERDICT");
        }

        double growth = total(&costs[1]) / total(&costs[0]);
        printf("  ten times the ranks take %.1f times as long (target %.0f); the verdict alone, "
               "%.1f\n",
               growth, GROWTH_MAX, costs[1].judging / costs[0].judging);
        is_met &= costs[0].is_right && costs[1].is_right && growth <= GROWTH_MAX &&
                  costs[1].megabytes < MEGABYTES_MAX;
    }
    return is_met ? EXIT_SUCCESS : EXIT_FAILURE;
}
