// Deadlocks with no setting, and what ranks do outside MPI. The jobs of a test run side by side.
#include "support/cluster.h"

#include <list>

namespace
{

class side_by_side : public cluster
{
protected:
    struct stuck_case {
        strings ways;
        strings patterns; // that what `run` prints must have
    };

    void SetUp() override
    {
        cluster::SetUp();
        if (!IsSkipped()) {
            build_mpi("mpi/outside_mpi.c", "-fopenmp");
        }
    }

    // Its report goes to the directory with the name of its last way.
    process &start(const strings &flags, const strings &ways, const std::string &hosts = "head",
                   const strings &environment = {})
    {
        return m_jobs.emplace_back(
            on_head(strings{command, "run", "--report-dir", ways.back()} + flags +
                        mpirun(static_cast<int>(ways.size()), hosts) + strings{"./case"} + ways,
                    environment));
    }

    void expect_reported(const std::vector<stuck_case> &cases)
    {
        std::vector<process *> jobs;

        jobs.reserve(cases.size());
        for (const auto &each : cases) {
            jobs.push_back(&start({"--hang-timeout", "1s", "--on-hang", "abort"}, each.ways));
        }
        for (size_t i = 0; i < cases.size(); i++) {
            const outcome result = jobs[i]->finish();

            EXPECT_EQ(124, result.exit_code) << result;
            for (const auto &pattern : cases[i].patterns) {
                EXPECT_THAT(result.err, Has(pattern));
            }
        }
    }

    static void expect_left_alone(process &job)
    {
        const outcome result = job.finish();

        EXPECT_EQ(0, result.exit_code) << result;
        EXPECT_EQ("finished\n", result.out + result.err);
    }

    static std::string line_of(const std::string &label)
    {
        return find_all(marked("mpi/outside_mpi.c", label), " (.*)").at(0) + "\\)";
    }

    void TearDown() override
    {
        m_jobs.clear();
        cluster::TearDown();
    }

private:
    std::list<process> m_jobs;
};

class by_default : public side_by_side
{
};

TEST_P(by_default, a_deadlock_is_reported_and_ended_only_on_request)
{
    process &spread =
        start({"--on-hang", "abort"}, {"receives", "receives", "none"}, "head:1,n2:2");
    process &left = start({}, {"receives", "receives", "talks"});
    process &off = start({"--hang-timeout", "off"}, {"receives", "receives"});

    write("agent",
          "#!/bin/sh\necho >>" + path("logins") + "\nexec " + path("cluster/agent") + " \"$@\"\n",
          true);
    process &healthy =
        start({}, {"talks", "sleeps"}, "head,n2", {"HYDRA_LAUNCHER_EXEC=" + path("agent")});

    left.await("deadlock: ranks 0-1 (.|\n)*is left running");
    EXPECT_EQ("deadlock 0-1 None", verdict_in("talks/job.json"));

    const outcome result = spread.finish();
    EXPECT_EQ(124, result.exit_code) << result;
    EXPECT_EQ("deadlock 0-1 None", verdict_in("none/job.json"));

    // That took longer than the others would have needed to end, to report, or to be looked at.
    EXPECT_EQ("\n", read_file(path("logins")));
    EXPECT_THAT(shell("ls"), Not(Has("^(receives|sleeps)$")));
    for (const process *job : {&off, &healthy}) {
        kill(-job->pid(), SIGTERM);
    }
    EXPECT_THAT(thread_states(left.pid()), Has("^[RS]+$"));
    kill(-left.pid(), SIGTERM);
    EXPECT_EQ(1U, find_all(left.finish().err, "^ucs-debug: deadlock").size());
    off.finish();
    healthy.finish();
}

TEST_P(by_default, a_slow_job_is_neither_stopped_nor_reported)
{
    process &slow = start({"--on-hang", "abort"}, {"sends_late", "receives"});
    process &threaded = start({"--on-hang", "abort"}, {"late_thread", "answers"});

    expect_left_alone(slow);
    expect_left_alone(threaded);
}

class outside_mpi : public side_by_side
{
};

TEST_P(outside_mpi, files_sockets_and_children_are_named)
{
    expect_reported(
        {{{"none", "fifo", "server"},
          {"rank 1 on head is outside MPI, in read_restart \\(.*" + line_of("read_restart"),
           R"(Rank 1 is blocked in read\(\) on /.*/stuck.fifo)",
           "Rank 1 came there from fifo \\(.*" + line_of("fifo"),
           R"(Rank 2 is blocked in poll\(\) on a socket to 127.0.0.1, port [0-9]+)"}},
         {{"none", "child", "child_output"},
          {R"(Rank 1 is waiting for a child process, pid [0-9]+ \(sleep\), which is sleeping)",
           R"(Rank 2 is blocked in read\(\) on a pipe to its child, pid [0-9]+ \(sleep\))"}},
         {{"takes_file", "wants_file", "unkillable"},
          {"Rank 1 is waiting for a lock on /.*/table.lock, which rank 0 holds",
           "Rank 2 is in uninterruptible sleep, waiting for a child"}},
         {{"none", "opens", "spins"},
          {R"(Rank 1 is blocked in open\(\) on unread.fifo)",
           "Rank 2 is computing, and was in the same place a sample earlier"}}});
}

TEST_P(outside_mpi, locks_are_named_with_their_holders)
{
    expect_reported(
        {{{"none", "mutexes", "relock"},
          {"Rank 1 is waiting for a mutex that thread [0-9]+ holds.\n *its thread [0-9]+ is in "
           "lock_backwards \\(.*" +
               line_of("lock_backwards") + ", waiting for a mutex that the main thread holds",
           "Rank 2 is waiting for a mutex that the same thread already holds"}},
         {{"none", "orphaned", "condition"},
          {"Rank 1 is waiting for a mutex whose holder has ended",
           "Rank 2 is waiting on a condition variable"}},
         {{"shuts_out", "answers"},
          {"hang: in rank 0 on head one thread waits in MPI while another waits for a lock",
           "another of rank 0's threads is in shuts_out.*, waiting for an OpenMP lock"}},
         {{"none", "omp_critical", "omp_locks"},
          {"Rank 1 is waiting for an OpenMP .*critical section.\n *another of its threads is in "
           "read_restart .*, blocked in read",
           "Rank 2 is waiting for other threads at an OpenMP barrier.\n *2 more of its threads are "
           "in .*" +
               line_of("omp_locks") + ", waiting for an OpenMP lock"}}});

    const std::string threads =
        query("omp_locks/job.json", "'\\n'.join(g['ranks'] + ' ' + str([f['function'] for f in "
                                    "g['frames']]) for g in job['other_threads'])");
    EXPECT_THAT(threads, AllOf(Has("^1 .*read_restart"), Has("^2 .*omp_locks"), Not(Has("^0"))));
}

TEST_P(outside_mpi, a_job_that_is_blocked_as_a_whole_is_reported_and_one_at_work_is_not)
{
    const strings watched = {"--hang-timeout", "1s", "--on-hang", "abort"};
    process &asleep = start(watched, {"sleeps"});
    process &served = start(watched, {"busy_child"});
    process &slow = start(watched, {"none", "computes"});

    expect_reported({{{"fifo", "fifo", "input"},
                      {"^ucs-debug: hang: rank 2 on head is outside MPI, in input \\(.*" +
                           line_of("input") + "; the whole job is blocked",
                       R"(Rank 2 is blocked in read\(\) on its standard input)",
                       R"(Rank 0 is blocked in read\(\) on /.*/stuck.fifo)"}}});
    EXPECT_EQ("hang 0-2 None", verdict_in("input/job.json"));
    expect_left_alone(asleep);
    expect_left_alone(served);
    expect_left_alone(slow);
}

INSTANTIATE_TEST_SUITE_P(, by_default, testing::Values(all_mpis()[1]),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, outside_mpi, testing::Values(all_mpis()[1]),
                         testing::PrintToStringParamName());

} // namespace
