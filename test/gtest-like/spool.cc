// The whole report, however the job was started and wherever its output goes.
#include "support/cluster.h"

#include <unistd.h>

#define _Static_assert static_assert // NOLINT: what C++ calls it
extern "C" {
#include "job/spool.h"
}

namespace
{

constexpr const char *verdict = "^ucs-debug: rank 4 on n3 crashed in store_halo";
constexpr const char *auto_run = "UCS_AUTO_RUN=on";

class any_start : public cluster
{
protected:
    void expect_clean_log(const std::string &log) const
    {
        EXPECT_THAT(log, AllOf(HasSubstr("Caught signal 11"),
                               Not(Has("\\{ucs-debug|ucs-debug run|\\] Record$"))));
        EXPECT_EQ("", shell("find . -name '.spool-*'"));
    }

    outcome crash_in_script(const std::string &script) const
    {
        write("job.sh", "#!/bin/sh\n" + script + "\n", true);
        return run_on_head(under_run(strings{"./job.sh"} + six_ranks() + strings{"./case", "4"}));
    }
};

TEST_P(any_start, a_script_that_sends_the_launchers_output_to_a_file)
{
    build_mpi("mpi/crash.c");
    expect_crash_of_rank_4(crash_in_script("\"$@\" >log 2>&1"));
    expect_clean_log(read_file(path("log")));
    EXPECT_THAT(read_file(path("log")), AllOf(Has(verdict), Has("^ucs-debug: full report in ")));
}

TEST_P(any_start, a_wrapper_that_pipes_each_ranks_stderr_away)
{
    build_mpi("mpi/crash.c");
    // hydra may leave a job running if a wrapper merely exits.
    write("rank.sh", "#!/bin/bash\nset -o pipefail\n./case 4 2>&1 | cat >>log || kill -KILL $$\n",
          true);
    const outcome result =
        run_on_head(strings{command, "run"} + six_ranks() + strings{"./rank.sh"});

    shell("mv ucs-debug-* out");
    expect_crash_of_rank_4(result);
    expect_clean_log(read_file(path("log")));
}

TEST_P(any_start, an_unchanged_launcher_line_under_auto_run)
{
    build_mpi("mpi/crash.c");
    const outcome result = run_on_head(six_ranks() + strings{"./case", "4"},
                                       {preload, auto_run, "UCS_REPORT_DIR=out"});

    expect_crash_of_rank_4(result);
    expect_clean_log(result.err);
    EXPECT_EQ(1U, find_all(result.err, verdict).size());
}

FOR_EACH_MPI(any_start);

using any_start_of_hydra = any_start;

TEST_P(any_start_of_hydra, a_pipe_or_a_stdout_that_is_a_file)
{
    build_mpi("mpi/crash.c");
    const outcome piped = crash_in_script("\"$@\" 2>&1 | tee log; exit 1");

    expect_crash_of_rank_4(piped);
    expect_clean_log(read_file(path("log")));

    shell("rm -r out log");
    expect_crash_of_rank_4(run_on_head(strings{"sh", "-c", "\"$@\" >log", "sh"} +
                                       under_run({"sh", "-c", "\"$@\" 2>&1", "sh"}) + six_ranks() +
                                       strings{"./case", "4"}));
    expect_clean_log(read_file(path("log")));
}

TEST_P(any_start_of_hydra, ranks_that_reopen_their_stderr)
{
    build_mpi("mpi/crash.c");
    expect_crash_of_rank_4(
        run_on_head(under_run(six_ranks() + strings{"sh", "-c", "exec ./case 4 2>>log"})));
    expect_clean_log(read_file(path("log")));
}

TEST_P(any_start_of_hydra, a_stopped_daemon_needs_no_report_dir)
{
    build_mpi("mpi/crash.c");
    process job(on_head(strings{command, "run"} + mpirun(2, "n2:2") +
                        strings{"sh", "-c", "echo $PPID >daemon; exec ./case 1 $PWD/go"}));

    await_ranks(job, "started", 2);
    run_on_node("n2", "kill -STOP " + read_file(path("daemon")));
    write("go", "");
    job.await("ucs-debug: rank 1 on n2 crashed in store_halo");
    run_on_node("n2", "kill -CONT " + read_file(path("daemon")));

    const outcome result = job.finish();
    expect_clean_log(result.err);
    EXPECT_EQ(1U, find_all(result.err, "^ucs-debug: rank 1 on n2 crashed").size());
}

TEST_P(any_start_of_hydra, a_rank_that_can_reach_run_by_neither_way_says_so_and_does_not_stall)
{
    build_mpi("mpi/crash.c");
    run_on_head(strings{command, "run", "--report-dir", "/run/own", "--hold-timeout", "1h"} +
                mpirun(2, "n2:2") + strings{"-errfile-pattern", path("log"), "./case", "1"});

    EXPECT_THAT(read_file(path("log")), HasSubstr("a --report-dir that all nodes share"));
}

INSTANTIATE_TEST_SUITE_P(, any_start_of_hydra, testing::Values(all_mpis()[1]),
                         testing::PrintToStringParamName());

using any_start_of_srun = any_start;

TEST_P(any_start_of_srun, with_output_files_under_auto_run)
{
    REQUIRE("srun", "/usr/sbin/slurmctld", "/usr/sbin/slurmd", "/usr/sbin/munged");
    if (geteuid() != 0) {
        GTEST_SKIP() << "slurmd runs only as root";
    }
    ASSERT_EQ(0, run_on_head({SOURCE_DIR "/test/slurm.sh", path("slurm")}).exit_code);
    build_mpi("mpi/crash.c");

    // srun writes the first itself, and the second kind becomes each rank's own stderr.
    for (const char *output : {"log", "log.%t"}) {
        const outcome result =
            run_on_head({"srun", "--mpi=pmi2", "-K", "-N3", "-n6", "-o", output, "./case", "4"},
                        {"SLURM_CONF=" + path("slurm/slurm.conf"), preload, auto_run});

        shell("mv ucs-debug-* out");
        expect_crash_of_rank_4(result);
        expect_clean_log(shell("cat log*; rm -r log* out"));
    }
}

INSTANTIATE_TEST_SUITE_P(, any_start_of_srun, testing::Values(all_mpis()[1]),
                         testing::PrintToStringParamName());

class stand_in : public fixture
{
protected:
    void SetUp() override
    {
        REQUIRE("mpiexec.hydra");
    }
};

TEST_F(stand_in, a_healthy_job_keeps_its_output_and_status_and_gets_one_supervisor)
{
    const strings job = {"mpiexec.hydra", "-n", "1", "sh", "-c"};
    const strings nested = job + strings{"echo $UCS_RUN_TOKEN; mpiexec.hydra -n 1 printenv "
                                         "UCS_RUN_TOKEN; echo err >&2; exit 7"};
    const outcome result = run(nested, {preload, auto_run});
    const strings tokens = find_all(result.out, "^[0-9a-f]{16}$");

    ASSERT_EQ(2U, tokens.size()) << result;
    EXPECT_EQ(tokens[0], tokens[1]);
    EXPECT_EQ("err\n", result.err);
    EXPECT_EQ(7, result.exit_code);
    EXPECT_EQ("", shell("ls -A"));
    EXPECT_EQ("\n", run(job + strings{"echo $UCS_RUN_TOKEN"}, {preload, "UCS_AUTO_RUN=off"}).out);
}

TEST_F(stand_in, signals_pass_through_it_both_ways)
{
    const launch how = in_directory(
        {"mpiexec.hydra", "-n", "1", "sh", "-c",
         "trap 'echo got it; exit' TERM; echo ready; while kill -0 $PPID; do sleep 0.1; done"},
        {preload, auto_run});
    process caught(how);
    process fatal(how);

    caught.await("ready");
    kill(caught.pid(), SIGTERM);
    caught.await("got it");
    fatal.await("ready");
    kill(fatal.pid(), SIGUSR2);
    EXPECT_EQ(SIGUSR2, fatal.finish().signal);
}

TEST_F(stand_in, the_second_module_file_turns_it_on_unless_the_user_opts_out)
{
    const std::string modulecmd = "/usr/lib/x86_64-linux-gnu/modulecmd.tcl";

    REQUIRE(modulecmd);
    write("job", "module() { eval \"$(" + modulecmd +
                     " sh \"$@\")\"; }\n"
                     "show() { mpiexec.hydra -n 1 sh -c 'echo ${#UCS_RUN_TOKEN}'; }\n"
                     "module use $(dirname $(find " STAGE_DIR " -name ucs-debug-auto))\n"
                     "module load ucs-debug-auto; show; module unload ucs-debug-auto; show\n"
                     "export UCS_AUTO_RUN=off; module load ucs-debug-auto; show\n");
    const outcome result = run({"sh", "job"});

    EXPECT_EQ("16\n0\n0\n", result.out) << result;
}

TEST_F(stand_in, a_killed_rank_is_reported_although_the_script_hides_the_status)
{
    const outcome result = run({command, "run", "sh", "-c",
                                "mpiexec.hydra -n 1 sh -c 'kill -KILL $$' >log 2>&1 || exit 1"});

    EXPECT_EQ(1, result.exit_code);
    EXPECT_THAT(result.err, Has("^ucs-debug: .* killed")) << result;
}

class spool : public fixture
{
protected:
    static constexpr const char *token = "0123456789abcdef";

    // Returns how many reports were left.
    size_t add_reports(int ranks, int per_node) const
    {
        size_t count = 0;

        for (int rank = 0; rank < ranks; rank++) {
            const std::string host = "n" + std::to_string(rank / per_node);
            char mark[256];
            ucsd_text_t text = ucsd_text_init(mark, sizeof(mark));
            ucsd_mark_facts_t facts{};

            facts.type = UCSD_MARK_END;
            ucsd_mark_format(&text, token, &facts);
            const std::string line =
                "[" + host + ":7 rank " + std::to_string(rank) + "] End" + mark + "\n";
            count +=
                ucsd_spool_add(path("out/.spool").c_str(), host.c_str(), line.data(), line.size());
        }
        return count;
    }
};

TEST_F(spool, a_hundred_thousand_ranks_make_one_file_a_node_and_are_each_read_once)
{
    const std::string directory = path("out/.spool");
    ucsd_spool_reader_t reader{};
    ucsd_arena_t arena{};

    reader.directory = directory.c_str();
    reader.token = token;
    EXPECT_EQ(100000U, add_reports(100000, 128));
    EXPECT_EQ("782\n", shell("find out -type f | wc -l"));
    EXPECT_EQ(100000U, ucsd_spool_read(&reader, &arena).count);
    EXPECT_EQ(0U, ucsd_spool_read(&reader, &arena).count);
    ucsd_arena_release(&arena);

    ucsd_spool_remove(directory.c_str(), true);
    EXPECT_EQ("", shell("ls -A"));
}

TEST_F(spool, more_nodes_make_no_more_files_than_the_limit)
{
    EXPECT_EQ(1024U, add_reports(1500, 1));
    EXPECT_EQ("1024\n", shell("find out -type f | wc -l"));
}

} // namespace
