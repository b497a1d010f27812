// `ucs-debug symbolize`, on logs that the stock tools have really written.
#include "support/cluster.h"

#include <random>

namespace
{

// "function file:line" for each frame that was given a line in one of our victims.
strings resolved_in(const std::string &log)
{
    strings frames;

    for (const auto &added : find_all(log, "([^ ]+ at [^ ]*victims/[^:]*:[0-9]+)")) {
        frames.push_back(added.substr(0, added.find(' ')) + " " +
                         added.substr(added.rfind('/') + 1));
    }
    return frames;
}

class logs : public fixture
{
protected:
    outcome symbolize(const strings &arguments) const
    {
        return run(strings{command, "symbolize"} + arguments);
    }

    std::string crash_under_ucx(const std::string &flags = "") const
    {
        build("after_call.c", "-O1 " + flags);
        std::string log = run({"./case"}, {"LD_PRELOAD=libucs.so.0", "UCX_HANDLE_ERRORS=bt"}).err;

        write("log", log);
        return log;
    }

    const strings crashed = {marked("after_call.c", "store"), marked("after_call.c", "main")};
};

TEST_F(logs, stock_ucx_resolves_to_the_faulting_line_and_the_calling_lines)
{
    REQUIRE("ucx_info");
    for (const char *flags : {"", "-no-pie", "-rdynamic", "-no-pie -rdynamic"}) {
        crash_under_ucx(flags);
        const outcome result = symbolize({"log"});

        EXPECT_EQ(crashed, resolved_in(result.out)) << flags << result;
        EXPECT_EQ("", result.err);
    }
    EXPECT_THAT(symbolize({"--merge", "log"}).out,
                AllOf(Has("crashed in store \\(.*null pointer"), Has("names no rank"),
                      Not(HasSubstr("ucs_"))));
}

TEST_F(logs, a_trace_of_any_thread_gets_the_rank_that_the_launcher_names)
{
    for (const std::string tid : {"40211", "40290"}) {
        write("log", "[node17:40211:0:" + tid +
                         "] Caught signal 11 (Segmentation fault)\n"
                         "==== backtrace (tid:  " +
                         tid +
                         ") ====\n"
                         " 0 0x00000000005a1c3e shift_column()  advect.cpp:212\n"
                         "=================================\n"
                         "mpirun noticed that process rank 21 with PID 40211 on node node17 exited "
                         "on signal 11 (Segmentation fault).\n");
        EXPECT_THAT(symbolize({"--merge", "log"}).out,
                    Has("^ucs-debug: rank 21 on node17 crashed in shift_column"));
    }
}

TEST_F(logs, bare_glibc_frames_are_all_callers)
{
    build("after_call.c", "-O1 -rdynamic");
    write("log", run({"./case", "print"}).err);
    EXPECT_THAT(resolved_in(symbolize({"log"}).out),
                ElementsAre(marked("after_call.c", "find_cell"),
                            marked("after_call.c", "call", "store"), crashed[1]));
}

TEST_F(logs, gfortran_resolves_once_it_is_told_the_program)
{
    REQUIRE("gfortran");
    const std::string victim = "faults/fortran_own_printer.f90";

    for (const std::string flags : {"", "-no-pie"}) {
        build(victim, flags, "gfortran");
        const strings own = find_all(run({"./case"}).err, "^\tat .*/([^/]*\\.f90:[0-9]+)");
        write("whole", run({"./case"}).err);
        shell("strip -o stripped case");
        write("log", run({"./stripped"}).err);

        ASSERT_FALSE(own.empty());
        EXPECT_EQ(own,
                  find_all(symbolize({"-e", "case", "log"}).out, " at .*/([^/]*\\.f90:[0-9]+)"))
            << flags;
        const outcome untold = symbolize({"log"});
        EXPECT_EQ(read_file(path("log")), untold.out);
        EXPECT_THAT(untold.err, HasSubstr("cannot be tied to a module"));
        EXPECT_THAT(symbolize({"--merge", "whole"}).out, HasSubstr(own[0]));
    }
}

TEST_F(logs, our_own_raw_frames_resolve_only_in_the_same_build)
{
    write("log", crash("faults/no_new_process.c", {}).err);
    const auto line = Has("^main no_new_process.c:[0-9]+$");
    EXPECT_THAT(resolved_in(symbolize({"log"}).out), Contains(line));

    shell("mkdir old; mv case old");
    build("faults/null_write.c");
    const outcome result = symbolize({"log"});
    EXPECT_THAT(resolved_in(result.out), IsEmpty());
    EXPECT_THAT(result.err, HasSubstr("another build"));
    EXPECT_THAT(resolved_in(symbolize({"--search-path", "/nowhere:old", "log"}).out),
                Contains(line));
}

TEST_F(logs, a_binary_that_is_missing_or_differs_is_not_guessed_at)
{
    REQUIRE("ucx_info");
    crash_under_ucx();
    shell("mkdir old; mv case old");
    EXPECT_THAT(symbolize({"log"}).err, Has("frames in ./case are not resolved: it is not here"));
    EXPECT_EQ(crashed, resolved_in(symbolize({"--search-path", "old", "log"}).out));

    build("after_call.c", "-O0");
    const outcome rebuilt = symbolize({"log"});
    EXPECT_THAT(resolved_in(rebuilt.out), IsEmpty());
    EXPECT_THAT(rebuilt.err, HasSubstr("another build"));

    shell("cp old/case case; touch -d '1 hour ago' log");
    EXPECT_THAT(symbolize({"log"}).err, HasSubstr("newer than the log"));
}

TEST_F(logs, tags_times_colours_crlf_and_mixed_ranks_do_not_matter_and_all_else_is_kept)
{
    REQUIRE("ucx_info");
    const strings lines = find_all(crash_under_ucx(), "^.+$");
    const strings tags = {"[1,0]<stderr>:",
                          "Mon Mar  2 09:15:04 2026[1,1]<stderr>:",
                          "[Mon Mar  2 09:15:04 2026][1,2]<stderr>: ",
                          "[1,3][kelp07:4121]<stderr>: ",
                          "[prterun-kelp01-900@1,4]<stderr>: ",
                          "[5] ",
                          "  6: ",
                          "kelp07 7: ",
                          "[rank8]:",
                          "[2026-03-02T09:15:04.120Z] [9]<stderr>: ",
                          "\033[31m09:15:04 10: \033[0m"};
    std::string log = std::string("\xff\xfe\0 binary 0x", 13) + "\n" + std::string(3000000, 'x') +
                      " ./case(+0x10)[0x10]\n";

    for (const auto &line : lines) {
        for (const auto &tag : tags) {
            log += tag + line + "\r\n";
        }
    }
    write("log", log += "no newline");
    const outcome result = run({"sh", "-c", "cat log | " + std::string(command) + " symbolize"});
    const strings frames = resolved_in(result.out.substr(3000000));

    EXPECT_THAT(frames, AllOf(Contains(crashed[0]).Times(11), Contains(crashed[1]).Times(11),
                              testing::SizeIs(22)));
    write("out", result.out);
    shell("LC_ALL=C sed 's/\\(\\[0x[0-9a-f]*\\]\\)  [^\\r]*\\r$/\\1\\r/' out | cmp - log");

    write("job.json", symbolize({"--merge", "--format", "json", "log"}).out);
    EXPECT_EQ(
        "['0-10'] store",
        query("job.json",
              "[g['ranks'] for g in job['groups']], job['groups'][0]['frames'][0]['function']"));
}

TEST_F(logs, untagged_traces_that_are_mixed_resolve_but_are_not_merged)
{
    REQUIRE("ucx_info");
    std::string log;

    for (const auto &line : find_all(crash_under_ucx(), "^.*\n")) {
        log += line + line;
    }
    write("log", log);
    EXPECT_THAT(resolved_in(symbolize({"log"}).out),
                ElementsAre(crashed[0], crashed[0], crashed[1], crashed[1]));
    EXPECT_THAT(symbolize({"--merge", "log"}).err, HasSubstr("mixed"));
}

// Open MPI's handler writes host, label and frame apart, and mpirun tags and mixes what it reads.
std::string tear(const strings &frames, bool has_tags, unsigned seed)
{
    std::mt19937 random(seed);
    std::vector<strings> parts(12);
    std::string log;

    for (size_t rank = 0; rank < parts.size(); rank++) {
        const std::string host = "[n1:" + std::to_string(100 + rank) + "] ";

        parts[rank] = {host + "Signal: Segmentation fault (11)\n"};
        for (size_t i = 0; i < frames.size(); i++) {
            parts[rank] = parts[rank] + strings{host, "[ " + std::to_string(i) + "] ", frames[i]};
        }
        parts[rank].push_back(host + "*** End of error message ***\n");
    }
    for (size_t left = parts.size() * parts[0].size(); left > 0;) {
        const size_t rank = random() % parts.size();
        const std::string tag = "Mon Mar  2 09:15:04 2026[1," + std::to_string(rank) + "]<stderr>:";

        for (size_t count = 1 + random() % (1 + seed); count > 0 && !parts[rank].empty(); count--) {
            log += (has_tags ? tag : "") + parts[rank].front();
            parts[rank].erase(parts[rank].begin());
            left--;
        }
    }
    return log;
}

TEST_F(logs, open_mpis_torn_lines_never_get_a_wrong_line)
{
    build("after_call.c", "-O1 " SOURCE_DIR "/test/victims/trace_in_handler.c");
    const strings frames = find_all(run({"./case"}).err, "^.*\n");
    const std::string stacks =
        "sorted({tuple(f['line'] for f in g['frames'][:2]) for g in job['groups']})";
    const std::string right = "[(" + crashed[0].substr(crashed[0].rfind(':') + 1) + ", " +
                              crashed[1].substr(crashed[1].rfind(':') + 1) + ")]";
    size_t resolved = 0;
    size_t merged = 0;

    for (unsigned seed = 0; seed < 60; seed += 3) {
        SCOPED_TRACE(seed);
        write("log", tear(frames, true, seed));
        EXPECT_THAT(resolved_in(symbolize({"log"}).out),
                    AllOf(Contains(crashed[0]).Times(12), Contains(crashed[1]).Times(12),
                          testing::SizeIs(24)));
        write("job.json", symbolize({"--merge", "--format", "json", "log"}).out);
        EXPECT_EQ("0-11 " + right, query("job.json", "job['groups'][0]['ranks'], " + stacks));

        write("log", tear(frames, false, seed));
        const outcome result = symbolize({"log"});
        EXPECT_THAT(resolved_in(result.out), testing::Each(testing::AnyOfArray(crashed)));
        EXPECT_THAT(result.err, Not(HasSubstr("another build")));
        resolved += resolved_in(result.out).size();

        const outcome job = symbolize({"--merge", "--format", "json", "log"});
        if (job.exit_code == 0) {
            write("job.json", job.out);
            EXPECT_EQ(right, query("job.json", stacks));
            merged++;
        }
    }
    EXPECT_GT(resolved, 20U * 24 / 3); // few real logs are torn as badly
    EXPECT_GT(merged, 0U);
}

TEST_F(logs, a_live_log_is_passed_on_as_it_comes_and_a_long_one_in_bounded_memory)
{
    REQUIRE("ucx_info");
    const std::string log = crash_under_ucx();
    process filter(in_directory({command, "symbolize"}));

    filter.send(log);
    filter.await("  store at ");
    EXPECT_EQ("20000\n",
              shell("ulimit -v 400000; (for i in 1 2 3 4; do yes \"$(cat log)\" | head -n $((5000 "
                    "* $(wc -l < log)));"
                    "yes \"$(seq -s ' 0x1p-' 100)\" | head -c 120000000; echo; done) | " +
                    std::string(command) + " symbolize | grep -c '  store at '"));
    EXPECT_EQ(1, symbolize({"absent"}).exit_code);
}

class sample_log : public logs
{
protected:
    // Through a filter, such as one that gives it other line endings.
    std::string merged(const std::string &name, const std::string &filter = "cat") const
    {
        return shell("(" + filter + ") <" SOURCE_DIR "/test/samples/logs/" + name + ".log | " +
                     command + " symbolize --merge 2>/dev/null");
    }
};

TEST_F(sample_log, each_gives_its_verdict_without_any_binary)
{
    const std::pair<const char *, const char *> verdicts[] = {
        {"faulthandler", "rank 1 on box crashed in total .*reduce.py:31.*signal 11"},
        {"forrtl", "rank 5 on n004 crashed in halo::swap .halo.f90:311.: Subscript #1 .*\n.*other "
                   "rank is in MPI_Waitall"},
        {"nccl", "rank 2 may have held up .*ranks 0-1,3 timed out in NCCL's ALLREDUCE #41"},
        {"ompi-mixed", "ranks 1-2 on box crashed in Node::share.*inside MPI_Bcast.*null pointer"},
        {"petsc", "rank 3 crashed in FillLoad .*load.c:41.*inside VecSetValues"},
        {"slurm", "ranks 40-43,45 on n160 crashed with SIGABRT"},
        {"ucx-bfd", "rank 21 on node17 crashed in shift_column .advect.cpp:212.*null pointer"}};

    for (const auto &[name, verdict] : verdicts) {
        const std::string report = merged(name);

        EXPECT_THAT(report, Has(std::string("^ucs-debug: ") + verdict));
        EXPECT_EQ(report, merged(name, "sed 's/$/\\r/'")) << name;
        EXPECT_EQ(report, merged(name, "sed 's/^/09:15:04 /'")) << name;
    }
    EXPECT_THAT(merged("ompi-mixed"), Has("^  main .* 2 ranks"));
    EXPECT_THAT(merged("ucx-bfd"), Not(Has("funlockfile|clone")));
}

TEST_F(sample_log, a_frame_that_could_be_of_two_processes_cuts_their_traces)
{
    EXPECT_THAT(merged("ompi-mixed", "sed s/0x55e1ef4/0x55c57ef/"),
                AllOf(Has("crashed in Node::share"), Not(Has("^  main")), Has("traces were cut")));
}

TEST_F(sample_log, other_threads_and_bystanders_are_not_blamed)
{
    EXPECT_THAT(merged("faulthandler", "sed '2a Thread 0x7f01 (most recent call first):\\n  File "
                                       "\"idle.py\", line 3 in wait'"),
                AllOf(Has("crashed in total"), Not(Has("idle.py"))));
    EXPECT_THAT(merged("forrtl", "sed '1,10d; s/ [*]*$/ DUE TO TIME LIMIT ***/'"),
                AllOf(Has("^ucs-debug: the job reached its time limit"), Has("halo.f90:330")));
    EXPECT_THAT(merged("petsc", "sed 's/Caught signal.*/--- Error Message ---\\n[3]PETSC ERROR: "
                                "Argument out of range/'"),
                Has("in FillLoad .*: Argument out of range"));
}

class job_log : public cluster
{
};

TEST_P(job_log, stock_open_mpi_with_tags_and_times)
{
    build_mpi("mpi/crash.c");
    const strings tagged = GetParam().name == "open_mpi"
                               ? strings{"--tag-output", "--timestamp-output"}
                               : strings{"--output", "tag,timestamp"};

    for (const char *ucx_handles : {"UCX_HANDLE_ERRORS=bt", "UCX_ERROR_SIGNALS="}) {
        const outcome job =
            run_on_head(six_ranks() + tagged + strings{"env", ucx_handles, "./case", "4"});
        write("log", job.err);

        SCOPED_TRACE(job);
        EXPECT_THAT(
            resolved_in(run({command, "symbolize", "log"}).out),
            IsSupersetOf({marked("mpi/crash.c", "store_halo"), marked("mpi/crash.c", "main")}));
        write("job.json", run({command, "symbolize", "--merge", "--format", "json", "log"}).out);
        EXPECT_EQ("crash 4 null-pointer", verdict_in("job.json"));
        EXPECT_EQ("4 " + marked("mpi/crash.c", "store_halo") + " store_halo",
                  groups_in("job.json"));
    }
}

std::vector<mpi> open_mpis()
{
    std::vector<mpi> mpis = all_mpis();

    mpis.erase(mpis.begin() + 1);
    return mpis;
}

INSTANTIATE_TEST_SUITE_P(, job_log, testing::ValuesIn(open_mpis()),
                         testing::PrintToStringParamName());

} // namespace
