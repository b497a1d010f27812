// torchrun as a launcher, on a stand-in for PyTorch. The last rank is the one that goes wrong.
#include "support/fixture.h"

#include <unistd.h>

namespace
{

class torchrun : public fixture
{
protected:
    void SetUp() override
    {
        REQUIRE("/usr/bin/python3");
        shell("cp '" + victim_path("python/train.py") + "' . && cp -r '" +
              victim_path("python/stand_in") + "' site-packages && chmod -R u+w .");
    }

    static strings under_run(const strings &flags = {})
    {
        // Nodes know each other by where they meet, and other tests run beside this one.
        const std::string meeting = "PET_RDZV_ID=" + std::to_string(getpid());

        return strings{"env", "PYTHONPATH=site-packages", meeting, command, "run", "--report-dir",
                       "out"} +
               flags;
    }

    static strings job(int ranks, const std::string &mode, const strings &options = {})
    {
        return strings{"site-packages/torchrun", "--nproc-per-node", std::to_string(ranks)} +
               options + strings{"train.py", mode};
    }

    // "load_batch (train.py:12)"
    static std::string place(const std::string &label, const std::string &function = "load_batch")
    {
        return function + " (" + marked("python/train.py", label, "-").substr(2) + ")";
    }

    // "KIND SUSPECTS: SUMMARY DETAILS"
    std::string verdict(const std::string &file = "out/job.json") const
    {
        return query(file, "job['verdict']['kind'], job['verdict']['suspects'] + ':', "
                           "job['verdict']['summary'], *job['verdict']['details']");
    }

    std::string reports() const
    {
        return shell("cd out && echo $(ls -A | grep -E '^job.*json$|spool')");
    }
};

TEST_F(torchrun, a_healthy_job_whose_helpers_fail_is_left_alone)
{
    const outcome result = run(under_run() + job(2, "healthy"));

    EXPECT_EQ(0, result.exit_code);
    EXPECT_THAT(result.out, Has("done\n*done"));
    EXPECT_EQ("", result.err);
    EXPECT_NE(0, run({"test", "-e", "out"}).exit_code);
}

TEST_F(torchrun, one_report_has_every_rank_and_no_helper)
{
    const outcome result = run(under_run() + job(3, "raise"));

    EXPECT_EQ(1, result.exit_code);
    EXPECT_THAT(verdict(),
                AllOf(Has("^exit 2: rank 2 "), HasSubstr(place("raise") + ": uncaught"),
                      HasSubstr("Ranks 0-1 wait in all_reduce, in " + place("sum", "train"))));
    EXPECT_EQ("3", query("out/job.json", "job['size']"));
    EXPECT_EQ("job.json\n", reports());
    EXPECT_THAT(result.err, Not(Has("rank [01]\\] ")));
}

TEST_F(torchrun, a_report_that_it_cuts_short_is_no_failure_of_another_attempt)
{
    const outcome result = run(under_run() + job(2, "cut_short"));

    EXPECT_THAT(verdict(), Has("^exit 1: rank 1 .*KeyError"));
    EXPECT_EQ("job.json\n", reports());
    EXPECT_THAT(result.err, Not(Has("rank 0\\] ")));
}

// Its SIGTERM ends the reporter of a rank that has lost its peer; here the time-out does.
TEST_F(torchrun, a_killed_rank_is_named_and_not_the_one_that_has_only_raw_frames)
{
    run(under_run() + job(2, "kill_and_linger"), {"UCS_REPORT_TIMEOUT=1ms"});

    EXPECT_THAT(verdict(), Has("^killed 1: rank 1 .* by SIGKILL"));
}

TEST_F(torchrun, its_module_is_supervised_under_auto_run)
{
    const outcome result = run(
        {"/usr/bin/python3", "-Wignore", "-Bm", "torch.distributed.run", "--nproc-per-node=2",
         "train.py", "exit"},
        {preload, "PYTHONPATH=" + path("site-packages"), "UCS_AUTO_RUN=on", "UCS_REPORT_DIR=out"});

    EXPECT_EQ(1, result.exit_code);
    EXPECT_THAT(verdict(), AllOf(Has("^exit 1: "), HasSubstr(place("exit") + ": status 3"),
                                 HasSubstr("It said: \"error: the shard is empty\""),
                                 HasSubstr("Rank 0 waits in all_reduce")));
}

TEST_F(torchrun, each_restart_gets_a_report_of_its_own)
{
    const outcome result = run(under_run() + job(2, "restart", {"--max-restarts", "2"}));

    EXPECT_EQ(0, result.exit_code) << result;
    ASSERT_EQ("job.2.json job.json\n", reports()) << result;
    EXPECT_THAT((strings{verdict(), verdict("out/job.2.json")}),
                testing::UnorderedElementsAre(Has("^killed 1: rank 1 .* by SIGKILL"),
                                              Has("^exit 1: .*KeyError.*Rank 0 waits")));
}

TEST_F(torchrun, a_rank_that_finishes_early_is_named_and_not_the_one_that_loses_it)
{
    run(under_run() + job(2, "finish"));

    EXPECT_THAT(verdict(), AllOf(Has("^exit 1: rank 1 .*had finished"),
                                 HasSubstr("Rank 0 waited in all_reduce")));
}

TEST_F(torchrun, a_hang_says_where_each_rank_is)
{
    const outcome result =
        run(under_run({"--hang-timeout", "1s", "--on-hang", "abort"}) + job(3, "skip"));

    EXPECT_EQ(124, result.exit_code) << result;
    EXPECT_THAT(verdict(), AllOf(Has("^hang 2: "), HasSubstr("in recv, in " + place("skip")),
                                 HasSubstr("0-1 wait in all_reduce, in " + place("sum", "train"))));
}

TEST_F(torchrun, a_time_out_of_its_own_names_the_rank_that_was_waited_for)
{
    run(under_run() + job(2, "timeout"));

    EXPECT_THAT(verdict(), AllOf(Has("^hang 1: hang: the job waits for rank 1 "),
                                 HasSubstr(place("stall")), HasSubstr("Timed out waiting")));
}

TEST_F(torchrun, a_running_job_can_be_read_and_says_where_sigterm_found_it)
{
    process running(in_directory(under_run() + job(2, "stall")));

    running.await("(stalling)");
    EXPECT_TRUE(eventually([&] {
        const outcome stacks = run({command, "stacks", "--job", std::to_string(running.pid())});

        return stacks.out.find("Rank 0 waits in all_reduce") != std::string::npos;
    }));
    kill(running.pid(), SIGTERM);
    running.finish();
    EXPECT_THAT(verdict(), AllOf(HasSubstr("interrupted by SIGTERM"), HasSubstr(place("stall")),
                                 HasSubstr(place("sum", "train"))));
}

TEST_F(torchrun, the_run_of_another_node_shows_the_same_verdict)
{
    process other(in_directory(under_run() + job(1, "raise", {"--nnodes=2", "--node-rank=0"})));
    const outcome failing = run(under_run() + job(1, "raise", {"--nnodes=2", "--node-rank=1"}));

    for (const outcome &result : {failing, other.finish()}) {
        EXPECT_THAT(result.err, AllOf(Has("ucs-debug: rank 1 [^\n]*KeyError"),
                                      HasSubstr("Rank 0 waits in all_reduce"),
                                      Not(HasSubstr("ucs-debug: rank 0"))));
    }
    EXPECT_EQ("job.json\n", reports());
}

TEST_F(torchrun, under_another_launcher_only_its_workers_are_ranks)
{
    REQUIRE("mpirun.mpich");
    run(under_run() +
        strings{"mpirun.mpich", "-n", "2", "sh", "-c",
                "site-packages/torchrun --nnodes 2 --nproc-per-node 2 --node-rank $PMI_RANK "
                "train.py crash; exit"});

    EXPECT_THAT(verdict(), AllOf(Has("^crash 3: "), HasSubstr(place("crash")),
                                 HasSubstr("Ranks 0-2 wait in all_reduce")));
}

} // namespace
