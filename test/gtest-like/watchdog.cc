// --on-hang abort ends a job that is stuck, and no other.
#include "support/cluster.h"

namespace
{

class watchdog : public cluster
{
protected:
    void SetUp() override
    {
        cluster::SetUp();
        if (!IsSkipped()) {
            build_mpi("mpi/idle_master.c");
        }
    }

    static strings watched(const strings &argv)
    {
        return under_run(strings{"--hang-timeout", "1s", "--on-hang", "abort"} + argv);
    }

    // The launcher as "$@" in a script.
    static strings in_script(const std::string &script, const strings &job)
    {
        return strings{"sh", "-c", script, "sh"} + job;
    }

    static strings two_nodes(const std::string &words)
    {
        return mpirun(2, "n1,n2") + strings{"./case", words};
    }

    // It serves the first job, and counts and refuses the second jobs.
    strings agent_for_one_job() const
    {
        const std::string agent = path("agent");

        write("agent",
              "#!/bin/sh\necho >>" + path("logins") + "\nmkdir " + path("used") +
                  " 2>/dev/null || exit 255\nexec " + path("cluster/agent") + " \"$@\"\n",
              true);
        return {"OMPI_MCA_plm_rsh_agent=" + agent, "HYDRA_LAUNCHER_EXEC=" + agent};
    }

    void expect_left_alone(const strings &argv, const strings &environment = {})
    {
        const outcome result = run_on_head(argv, environment);

        EXPECT_EQ(0, result.exit_code) << result;
        EXPECT_EQ("finished\n", result.out + result.err);
        EXPECT_THAT(shell("ls"), Not(Has("^out$")));
    }

    void expect_ended(const strings &argv)
    {
        const outcome result = run_on_head(argv);

        EXPECT_EQ(124, result.exit_code) << result;
        EXPECT_THAT(result.err, Has("^ucs-debug: deadlock: ranks 0-1 "));
        EXPECT_EQ("deadlock 0-1 None", verdict_in("out/job.json"));
        shell("rm -r out");
    }
};

TEST_P(watchdog, an_idle_master_whose_stderr_is_a_file_is_left_alone)
{
    expect_left_alone(watched(two_nodes("log")), {"UCS_HOLD_TIMEOUT=1s"});
    EXPECT_EQ("", shell("cat rank0.err rank1.err"));
}

TEST_P(watchdog, a_job_that_is_stuck_behind_a_redirection_is_ended)
{
    expect_ended(watched(in_script("\"$@\" >log 2>&1; echo next step", two_nodes("stuck log"))));
    EXPECT_THAT(shell("cat rank0.err rank1.err"), Not(HasSubstr("ucs-debug")));
    EXPECT_THAT(read_file(path("log")),
                AllOf(Has("^ucs-debug: deadlock"), Not(HasSubstr("{ucs-debug"))));
}

FOR_EACH_MPI(watchdog);

class hydra_watchdog : public watchdog
{
};

TEST_P(hydra_watchdog, an_idle_master_leaves_nothing_in_a_log)
{
    expect_left_alone(watched(in_script("\"$@\" 2>&1 | cat >log; cat log >&2", two_nodes("-"))),
                      {"UCS_HOLD_TIMEOUT=1s"});
}

TEST_P(hydra_watchdog, a_job_that_waits_for_a_paused_pager_is_left_alone)
{
    expect_left_alone(in_script("\"$@\" | (sleep 4; grep -v '^ ')", watched(two_nodes("chatty"))));
}

TEST_P(hydra_watchdog, a_job_that_is_stuck_is_ended_while_the_pager_is_paused)
{
    write("job.sh", "#!/bin/sh\nseq 100000; \"$@\"\n", true);
    const outcome result = run_on_head(
        in_script("\"$@\" 2>&1 | (until [ -e out/job.json ]; do sleep 0.1; done; cat >shown)",
                  watched(strings{"./job.sh"} + two_nodes("stuck"))));

    EXPECT_THAT(shell("tail -n +100001 shown"),
                AllOf(Has("^ucs-debug: deadlock"), Has("ending the job")))
        << result;
}

TEST_P(hydra_watchdog, a_timeout_that_only_the_ranks_were_given_is_found)
{
    const std::string hidden = "\"$@\" >log 2>&1";

    write("rank.sh", "#!/bin/sh\nUCS_HANG_TIMEOUT=1s UCS_ON_HANG=abort exec ./case stuck\n", true);
    expect_ended(under_run(in_script(hidden, mpirun(2, "head:2") + strings{"./rank.sh"})));
    expect_ended(under_run(
        in_script(hidden, mpirun(2, "n2:2") + strings{"-genv", "UCS_HANG_TIMEOUT", "1s", "env",
                                                      "UCS_ON_HANG=abort", "./case", "stuck"})));
}

TEST_P(hydra_watchdog, ranks_that_cannot_be_reached_are_not_taken_to_be_stuck)
{
    const outcome result =
        run_on_head(watched(mpirun(2, "head,n2") + strings{"./case", "-"}), agent_for_one_job());

    EXPECT_EQ(0, result.exit_code) << result;
    EXPECT_EQ("finished\n", result.out);
    EXPECT_THAT(shell("ls"), Not(Has("^out$")));
    EXPECT_NE("\n", read_file(path("logins"))) << "no second job was tried";
}

TEST_P(hydra_watchdog, a_busy_rank_on_this_node_saves_the_second_job)
{
    expect_left_alone(watched(mpirun(2, "n2,head") + strings{"./case", "-"}), agent_for_one_job());
    EXPECT_EQ("\n", read_file(path("logins")));
}

TEST_P(hydra_watchdog, ranks_that_all_compute_get_no_signal_where_ptrace_is_refused)
{
    build("without_ptrace.c", "-o without-ptrace");
    expect_left_alone(strings{"./without-ptrace"} +
                      watched(mpirun(2, "n1:2") + strings{"./case", "apart"}));
}

INSTANTIATE_TEST_SUITE_P(, hydra_watchdog, testing::Values(all_mpis()[1]),
                         testing::PrintToStringParamName());

// Debian's MPICH cannot spawn over UCX.
class open_mpi_watchdog : public watchdog
{
};

TEST_P(open_mpi_watchdog, a_parent_that_waits_for_busy_children_is_left_alone)
{
    const strings job = {GetParam().tool("mpirun"), "-H", "n1:2", "-n", "1", "./case", "spawn"};

    expect_left_alone(watched(job));

    // The log holds the launcher's stderr, and only there is its harmless warning dropped.
    expect_left_alone(watched(in_script("\"$@\" >log 2>&1; cat log >&2", job)));
}

INSTANTIATE_TEST_SUITE_P(, open_mpi_watchdog, testing::Values(all_mpis()[0]),
                         testing::PrintToStringParamName());

} // namespace
