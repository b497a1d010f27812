// The model and its rules, on made-up processes.
#include "support/fixture.h"

#include <sys/mman.h>
#include <unistd.h>

#define _Static_assert static_assert // NOLINT: what C++ calls it
extern "C" {
#include "analyze/causes.h"
#include "analyze/conclude.h"
#include "model/fold.h"
#include "model/json.h"
#include "model/merge.h"
#include "model/registers.h"
#include "model/trace.h"
}

namespace
{

class model : public testing::Test
{
protected:
    model()
    {
        m_config.report_detail = UCSD_DETAIL_NORMAL;
        ucsd_job_init(&job, &m_config);
        job.resolver.is_raw = true;
        ucsd_record_init(&process);
    }

    ~model() override
    {
        ucsd_record_release(&process);
        ucsd_job_release(&job);
    }

    // Make `process` a rank of four. Each frame is "function:line", innermost first.
    void make_rank(int rank, const strings &frames)
    {
        static const ucsd_module_record_t program = {"/home/a/tide", "9f2c", 0, true, nullptr};
        ucsd_trace_t trace{};

        ucsd_record_release(&process);
        ucsd_record_init(&process);
        process.identity.rank = rank;
        process.identity.size = 4;
        process.identity.pid = 100 + rank;
        snprintf(process.identity.host, sizeof(process.identity.host), "n1");
        process.time = 1 + rank;

        trace.frames = UCSD_NEW_ARRAY(&process.arena, ucsd_frame_t, frames.size());
        trace.end = UCSD_STEP_END;
        for (const auto &text : frames) {
            ucsd_frame_t &frame = trace.frames[trace.count++];

            frame.function = ucsd_keep(&process.arena, text.substr(0, text.find(':')).c_str());
            frame.file = "tide.c";
            frame.line = std::stoul(text.substr(text.find(':') + 1));
            frame.module = &program;
            frame.sp = 0x7f0000000000;
            frame.offset = frame.ip = 0x1000 + frame.line;
        }
        ucsd_record_add_thread(&process, process.identity.pid, trace);
    }

    siginfo_t &give_signal(int signo, int code)
    {
        auto *info = UCSD_NEW(&process.arena, siginfo_t);

        info->si_signo = signo;
        info->si_code = code;
        process.signal = info;
        process.kind = UCSD_VERDICT_CRASH;
        return *info;
    }

    std::string find_cause(ucsd_source_t source = UCSD_SOURCE_CORE)
    {
        const ucsd_evidence_t evidence = {&process, nullptr, source, true};

        process.cause = {};
        ucsd_find_cause(&evidence);
        return process.cause.name != nullptr ? process.cause.name : "none";
    }

    void add_crash(int rank, const strings &frames)
    {
        make_rank(rank, frames);
        give_signal(SIGSEGV, SEGV_MAPERR);
        find_cause();
        EXPECT_EQ(nullptr, ucsd_job_add_process(&job, &process));
    }

    std::string saved()
    {
        const int fd = memfd_create("record", 0);

        EXPECT_TRUE(ucsd_record_write(&process, fd));
        std::string text = read_file("/proc/self/fd/" + std::to_string(fd));
        close(fd);
        return text;
    }

    ucsd_job_t job{};
    ucsd_record_t process{};

private:
    ucsd_config_t m_config{};
};

strings recursion(int depth, const strings &round)
{
    strings frames = {"store:5"};

    for (int i = 0; i < depth; i++) {
        frames = frames + round;
    }
    return frames + strings{"main:30"};
}

TEST_F(model, a_fault_is_a_null_pointer_only_below_the_lowest_mapping)
{
    make_rank(0, {"store:5", "main:30"});
    siginfo_t &info = give_signal(SIGSEGV, SEGV_MAPERR);

    info.si_addr = reinterpret_cast<void *>(0xffff);
    EXPECT_EQ("null-pointer", find_cause());
    info.si_addr = reinterpret_cast<void *>(0x10000);
    EXPECT_EQ("none", find_cause());
}

TEST_F(model, a_rule_is_not_tried_on_less_evidence_than_it_needs)
{
    make_rank(0, {"store:5", "main:30"});
    give_signal(SIGSEGV, UCSD_SI_ADDRESS_ONLY).si_addr = reinterpret_cast<void *>(0x1005);

    EXPECT_EQ("wild-jump", find_cause(UCSD_SOURCE_CORE));
    EXPECT_EQ("null-pointer", find_cause(UCSD_SOURCE_LOG));
}

TEST_F(model, one_crash_at_three_depths_of_a_recursion_is_one_crash)
{
    add_crash(1, recursion(20, {"descend:9", "choose:14"}));
    add_crash(2, recursion(30, {"descend:9", "choose:14"}));
    add_crash(3, recursion(2000, {"descend:9", "choose:14"}));
    ucsd_job_conclude(&job);

    EXPECT_STREQ("ranks 1-3 on n1 crashed in store (tide.c:5): access through a null pointer",
                 job.verdict.summary);
    EXPECT_EQ(1U, job.groups.count);
}

TEST_F(model, so_is_one_at_the_end_of_different_paths_through_a_tree)
{
    add_crash(0, {"search:4", "search:8", "search:9", "search:8", "main:30"});
    add_crash(1, {"search:4", "search:9", "search:9", "main:30"});
    add_crash(2, {"search:6", "search:9", "search:9", "main:30"});
    ucsd_job_conclude(&job);

    EXPECT_STREQ("0-1", ucsd_rank_set_text(&job.verdict.ranks, &job.arena));
}

TEST_F(model, so_is_one_at_different_places_inside_one_mpi_call)
{
    static const ucsd_module_record_t mpi = {"/usr/lib/libmpi.so.40", "77", 0, true, nullptr};
    const auto signature_of = [&](const strings &frames) {
        make_rank(0, frames);
        ucsd_trace_t *trace = &ucsd_record_thread(&process, 0)->trace;
        trace->frames[0].module = trace->frames[1].module = &mpi;
        return ucsd_failure_signature(trace, UCSD_VERDICT_CRASH, "null-pointer", false);
    };
    const uint64_t signature = signature_of({"unpack:7", "PMPI_Bcast:90", "main:30"});

    EXPECT_EQ(signature, signature_of({"copy:12", "PMPI_Bcast:90", "main:30"}));
    EXPECT_NE(signature, signature_of({"unpack:7", "PMPI_Bcast:90", "main:31"}));
}

TEST_F(model, a_rank_that_was_sent_its_signal_is_not_the_culprit_though_it_came_first)
{
    make_rank(0, {"wait:3", "main:31"});
    give_signal(SIGABRT, SI_USER).si_pid = 7;
    ucsd_job_add_process(&job, &process);
    add_crash(2, {"store:5", "main:30"});
    ucsd_job_conclude(&job);

    EXPECT_THAT(job.verdict.summary, Has("^rank 2 on n1 crashed in store"));
}

TEST_F(model, a_signal_is_not_said_to_come_from_outside_on_the_launchers_word)
{
    ucsd_ending_t ending{};

    ending.rank = 2;
    ucsd_list_add(&job.endings, &job.arena, &ending);
    for (int signo : {SIGPIPE, SIGXFSZ, SIGTRAP, SIGTERM, SIGALRM, SIGKILL}) {
        ending.signal = signo;
        ucsd_job_conclude(&job);
        EXPECT_THAT(job.verdict.summary, HasSubstr(ucsd_signal_name(signo)));
        EXPECT_THAT(job.verdict.summary, Not(HasSubstr("outside")));
    }
}

TEST_F(model, an_mpi_call_is_named_although_its_binding_goes_by_another_name)
{
    static const ucsd_module_record_t mpi = {"/usr/lib/libmpi.so.40", "77", 0, true, nullptr};

    make_rank(0, {"ompi_mpi_init:0", "PMPI_Init:0", "ompi_init_f:0", "early:20"});
    ucsd_trace_t *trace = &ucsd_record_thread(&process, 0)->trace;
    trace->frames[0].module = trace->frames[1].module = trace->frames[2].module = &mpi;

    EXPECT_STREQ("MPI_Init", ucsd_trace_mpi_call(trace, &process.arena));
}

TEST_F(model, a_process_keeps_its_registers_and_its_signal_through_a_file)
{
    make_rank(2, {"store:5", "main:30"});
    give_signal(SIGSEGV, SEGV_ACCERR).si_addr = reinterpret_cast<void *>(0x28);
    ucsd_record_thread(&process, 0)->regs.value[1] = 0xfeed;
    ucsd_record_thread(&process, 0)->regs.known = 1 << 1;
    const std::string text = saved();

    ASSERT_EQ(nullptr, ucsd_job_add_text(&job, text.data(), text.size()));
    ASSERT_EQ(1U, job.processes.count);
    const auto *read = static_cast<ucsd_record_t *>(job.processes.items[0]);
    const ucsd_list_t registers = ucsd_record_registers(read, &job.arena);
    ASSERT_EQ(1U, registers.count);
    EXPECT_EQ(0xfeedU, static_cast<ucsd_named_register_t *>(registers.items[0])->value);
    EXPECT_EQ(SEGV_ACCERR, read->signal->si_code);
    EXPECT_EQ(process.signal->si_addr, read->signal->si_addr);
    EXPECT_EQ(ucsd_record_signature(&process), read->signature);
}

TEST_F(model, a_process_of_another_job_is_refused)
{
    add_crash(0, {"main:30"});
    make_rank(1, {"main:30"});
    process.identity.size = 8;

    EXPECT_THAT(ucsd_job_add_process(&job, &process), HasSubstr("another job"));
    EXPECT_EQ(1U, ucsd_job_count_read(&job));
}

TEST_F(model, the_schema_and_the_docs_have_each_kind_of_verdict)
{
    for (const auto &kind : ucsd_verdict_kinds) {
        const std::string name = kind.name;

        EXPECT_THAT(read_file(SOURCE_DIR "/docs/record.schema.json"),
                    Has("\"kind\": \\{\"enum\".*\"" + name + "\""));
        EXPECT_THAT(read_file(SOURCE_DIR "/docs/jobs.md"), HasSubstr("`" + name + "`"));
    }
}

} // namespace
