// A job that is ended from outside.
#include "support/cluster.h"

extern "C" {
#include "job/kernel_log.h"
}

namespace
{

class outside : public cluster
{
protected:
    static strings three_ranks()
    {
        return mpirun(3, "n1:1,n2:1,n3:1");
    }

    // Send a signal to `run` once every rank has printed @a word.
    outcome interrupt(const strings &argv, const std::string &word, int ranks,
                      const std::string &signal) const
    {
        process job(on_head(strings{"sh", "-c", "echo $$ >pid; exec \"$@\"", "sh"} + argv));

        await_ranks(job, word, ranks);

        // `run` starts to watch a job after a second.
        EXPECT_TRUE(eventually([&] {
            return run_on_head({"sh", "-c",
                                "grep -lx ucs-debug $(sed 's|[0-9][0-9]*|/proc/&/comm|g' "
                                "/proc/$(cat pid)/task/*/children)"})
                       .exit_code == 0;
        }));
        run_on_head({"sh", "-c", "kill -" + signal + " $(cat pid)"});
        return job.finish();
    }
};

TEST_P(outside, sigterm_to_a_deadlocked_job_shows_who_waited_for_whom)
{
    build_mpi("mpi/waits.c");
    const outcome result = interrupt(under_run(strings{"--hang-timeout", "off"} + three_ranks() +
                                               strings{"./case", "wildcard_for_nobody"}),
                                     "started", 3, "TERM");

    EXPECT_THAT(result.err, Has("^ucs-debug: deadlock: ")) << result;
    EXPECT_THAT(result.err, Has("ranks 1-2 on n2 and n3 wait in MPI_Recv from rank 0"));
    EXPECT_THAT(result.err, Has("stuck so.* until it was interrupted by SIGTERM"));
    EXPECT_THAT(verdict_in("out/job.json"), Has("^deadlock 0-2 "));
}

// The stand-in for squeue gives the job 13 s, and lets it finish while it is asked again.
TEST_P(outside, a_job_that_finishes_while_it_is_read_for_its_time_limit_gets_no_report)
{
    write("squeue",
          "#!/bin/sh\n"
          "[ -e asked ] && touch finish && exec sleep 60\n"
          "touch asked; echo \"7|$(($(date +%s) + 13))|1:00|RUNNING|None\"\n",
          true);
    build_finalizing("mpi/long_run.c");
    const outcome result =
        run_on_head(strings{"sh", "-c", "PATH=$PWD:$PATH; exec \"$@\"", "sh"} +
                        under_run(strings{"env", "-u", "SLURM_JOB_ID"} + mpirun(2, "n1:2") +
                                  strings{"./case", "in_time"}),
                    {"SLURM_JOB_ID=7", "SLURM_CONF=/dev/null"});

    EXPECT_EQ(0, result.exit_code);
    EXPECT_THAT(result.err, Not(HasSubstr("ucs-debug")));
}

TEST_P(outside, ctrl_c_on_a_healthy_job_gets_one_line_and_no_files)
{
    build_mpi("mpi/exchange.c");
    const outcome result = interrupt(
        strings{command, "run"} + three_ranks() + strings{"./case", "8"}, "exchanging", 3, "INT");

    EXPECT_THAT(find_all(result.err, "^ucs-debug.*$|^.*rank.*$"),
                ElementsAre(Has("^ucs-debug: the job was interrupted by SIGINT.*exchange\\.c:")))
        << result;
    EXPECT_THAT(shell("ls"), Not(HasSubstr("ucs-debug")));
}

TEST_P(outside, one_rank_that_is_sent_a_signal_gets_its_line_and_the_sender)
{
    build_mpi("mpi/signalled.c");
    const outcome result = run_on_head(under_run(three_ranks() + strings{"./case", "sent"}));

    EXPECT_THAT(result.err, Has("^ucs-debug: rank 1 on n2 was ended in be_sent_signal "
                                "\\(.*signalled\\.c:[0-9]+\\) by SIGTERM, sent by pid [0-9]+"))
        << result;
    EXPECT_EQ("interrupted 1 None", verdict_in("out/job.json"));
}

TEST_P(outside, a_signal_for_what_a_rank_did_is_its_own_failure)
{
    build_mpi("mpi/signalled.c");
    const outcome result = run_on_head(under_run(three_ranks() + strings{"./case", "pipe"}));

    EXPECT_THAT(
        result.err,
        Has("^ucs-debug: rank 1 on n2 crashed in write_to_closed_pipe .*Broken pipe.*nobody reads"))
        << result;
    EXPECT_THAT(result.err, Not(Has("SIGTERM|SIGKILL|nterrupted")));
    EXPECT_THAT(groups_in("out/job.json"),
                HasSubstr("1 " + marked("mpi/signalled.c", "write_to_closed_pipe")));
}

TEST_P(outside, a_job_that_takes_sigterm_for_a_checkpoint_and_ends_well_gets_no_report)
{
    build_finalizing("mpi/signalled.c");
    const outcome result = run_on_head(under_run(three_ranks() + strings{"./case", "handled"}));

    EXPECT_EQ(0, result.exit_code) << result;
    EXPECT_EQ("", result.err);
    EXPECT_THAT(result.out, Has("^checkpoint 1$"));
    EXPECT_THAT(shell("ls"), Not(Has("^out$")));
}

FOR_EACH_MPI(outside);

// What does not depend on the MPI. hydra leaves the least time, and says the least.
using outside_itself = outside;

TEST_P(outside_itself, a_handler_that_raises_its_signal_again_has_not_crashed)
{
    build_mpi("mpi/signalled.c");
    const outcome result =
        interrupt(under_run(mpirun(2, "n1:2") + strings{"./case", "tidy"}), "started", 2, "TERM");

    EXPECT_THAT(result.err, Has("^ucs-debug: the job was interrupted by SIGTERM")) << result;
    EXPECT_EQ("interrupted  None", verdict_in("out/job.json"));
}

TEST_P(outside_itself, a_deadlock_that_was_reported_before_gets_a_line_on_what_ended_it)
{
    build_mpi("mpi/waits.c");
    process job(on_head(
        strings{"sh", "-c", "echo $$ >pid; exec \"$@\"", "sh"} +
        under_run({GetParam().tool("mpirun"), "-n", "2", "./case", "wildcard_for_nobody"})));

    job.await("^(ucs-debug: full report)");
    run_on_head({"sh", "-c", "kill $(cat pid)"});
    EXPECT_THAT(find_all(job.finish().err, "^ucs-debug: (deadlock|The job .* by SIGTERM)"),
                testing::SizeIs(2));
    EXPECT_THAT(query("out/job.json", "job['verdict']['details'][-1]"),
                Has("stuck so.* interrupted by SIGTERM"));
    EXPECT_THAT(shell("ls out"), Not(HasSubstr("job.2")));
}

TEST_P(outside_itself, helpers_die_unnoticed_and_our_handlers_do_not_show)
{
    build_mpi("mpi/signalled.c");
    const outcome result = run_on_head(under_run(mpirun(2, "n1:2") + strings{"./case", "helpers"}));

    EXPECT_EQ(0, result.exit_code);
    EXPECT_EQ("", result.err);
    EXPECT_THAT(result.out, AllOf(Has("^y$"), Has("^31744$"), Not(HasSubstr("handler"))));
}

INSTANTIATE_TEST_SUITE_P(, outside_itself, testing::Values(all_mpis()[1]),
                         testing::PrintToStringParamName());

// The cgroup's files are made up, in a mount namespace, and a rank kills itself.
class lack_of_memory : public cluster
{
protected:
    // The pid of `run` goes into ./pid.
    launch with_cgroup(const strings &launcher, const strings &environment = {}) const
    {
        const char *script = "mount --bind cgroup /sys/fs/cgroup && echo $$ >pid && exec \"$@\"";

        return on_head(strings{"unshare", "--mount", "sh", "-c", script, "sh"} +
                           under_run(launcher + strings{"./case", "killed"}),
                       environment);
    }

    // The files are read again each second.
    void await_first_count(process &job) const
    {
        await_ranks(job, "started", 2);
        for (int look = 0; look < 2; look++) {
            shell("touch -a -d 2000-01-01 cgroup/counter");
            EXPECT_TRUE(eventually([&] { return shell("find cgroup/counter -atime -1") != ""; }));
        }
    }

    outcome kill_rank_after(const std::string &change) const
    {
        build_mpi("mpi/signalled.c");
        process job(with_cgroup({GetParam().tool("mpirun"), "--oversubscribe", "-n", "2"}));

        await_first_count(job);
        shell(change + " && touch kill");
        return job.finish();
    }

    void make_version_2() const
    {
        shell("mkdir cgroup && cd cgroup && printf 'max 9\\noom 1\\noom_kill 3\\n' >counter && ln "
              "counter memory.events && echo 419430400 >memory.max && echo 418381824 >memory.peak");
    }
};

TEST_P(lack_of_memory, is_proven_by_a_cgroup_of_version_2)
{
    make_version_2();
    const outcome result = kill_rank_after("printf 'oom 2\\noom_kill 4\\n' >cgroup/counter");

    EXPECT_EQ("killed 1 out-of-memory", verdict_in("out/job.json")) << result;
    EXPECT_THAT(result.err, Has("limit on head is 400 MiB, and its cgroup's peak was 399 MiB"));
    EXPECT_THAT(result.err, Has("rank 0 on head held [1-9][0-9.]* MiB"));
}

TEST_P(lack_of_memory, is_proven_by_a_cgroup_of_version_1)
{
    shell(
        "mkdir -p cgroup/memory && cd cgroup/memory && printf 'oom_kill_disable 0\\noom_kill 0\\n' "
        ">../counter && ln ../counter memory.oom_control && echo 4294967296 "
        ">memory.limit_in_bytes && echo 4294967296 >memory.max_usage_in_bytes && echo 7 "
        ">memory.failcnt");
    const outcome result = kill_rank_after("echo oom_kill 1 >cgroup/counter");

    EXPECT_EQ("killed 1 out-of-memory", verdict_in("out/job.json")) << result;
    EXPECT_THAT(result.err, Has("limit on head is 4 GiB"));
}

TEST_P(lack_of_memory, is_not_inferred_from_a_kill_before_the_job)
{
    make_version_2();
    const outcome result = kill_rank_after("true");

    EXPECT_THAT(result.err, Has("^ucs-debug: rank 1 on head was killed by SIGKILL\\.$")) << result;
    EXPECT_THAT(result.err, Not(Has("memory|OOM")));
}

INSTANTIATE_TEST_SUITE_P(, lack_of_memory, testing::Values(all_mpis()[0]),
                         testing::PrintToStringParamName());

// A job's cgroup is known by the job's id in its path, so the id here is a word that all paths
// have.
class lack_of_memory_elsewhere : public lack_of_memory
{
protected:
    // The head's own count is above 0 too, which says nothing of a rank on n2.
    launch on_two_nodes(const std::string &job_id, const std::string &make_files) const
    {
        build_mpi("mpi/signalled.c");
        make_version_2();
        shell("mkdir remote && cd remote && " + make_files);
        EXPECT_EQ(
            0, run_on_node("n2", "mount --bind " + path("remote") + " /sys/fs/cgroup").exit_code);
        return with_cgroup(mpirun(2, "n1:1,n2:1"), {"PBS_JOBID=" + job_id});
    }

    outcome kill_rank_on_n2(const std::string &job_id, const std::string &make_files) const
    {
        process job(on_two_nodes(job_id, make_files));

        await_first_count(job);
        shell("touch kill");
        return job.finish();
    }

    // The children of `run` that are (-e) or are not (-v) its investigator, which has its name.
    std::string children(const std::string &option) const
    {
        return run_on_head({"sh", "-c",
                            "for child in $(cat /proc/$(cat pid)/task/*/children); do grep -qx " +
                                option + " ucs-debug /proc/$child/comm && echo $child; done"})
            .out;
    }
};

TEST_P(lack_of_memory_elsewhere, is_proven_after_the_launcher_has_ended)
{
    process job(on_two_nodes(
        "cgroup", "printf 'oom 1\\noom_kill 1\\n' >memory.events && echo 314572800 >memory.max"));

    await_first_count(job);
    const std::string investigator = children("-e");
    ASSERT_EQ(0, run_on_head({"sh", "-c", "kill -STOP " + investigator}).exit_code);
    shell("touch kill");
    EXPECT_TRUE(eventually([&] { return children("-v").empty(); }));
    run_on_head({"sh", "-c", "kill -CONT " + investigator});
    const outcome result = job.finish();

    EXPECT_THAT(result.err, Has("^ucs-debug: (rank 1|a rank) on n2 was killed for lack of memory"))
        << result;
    EXPECT_THAT(result.err, Has("limit on n2 is 300 MiB"));
}

TEST_P(lack_of_memory_elsewhere, is_proven_by_the_count_of_a_task_in_version_1)
{
    const outcome result = kill_rank_on_n2(
        "memory",
        "mkdir -p memory/step_0/task_1 && cd memory && echo oom_kill 0 | tee memory.oom_control "
        "step_0/memory.oom_control && echo oom_kill 1 >step_0/task_1/memory.oom_control");

    EXPECT_THAT(result.err, Has("OOM killer in .*/step_0/task_1/memory.oom_control")) << result;
}

TEST_P(lack_of_memory_elsewhere, is_not_inferred_from_the_count_of_another_node)
{
    const outcome result =
        kill_rank_on_n2("cgroup", "printf 'oom 0\\noom_kill 0\\n' >memory.events");

    EXPECT_THAT(result.err, Has("^ucs-debug: (rank 1|a rank) on n2 was killed by SIGKILL"))
        << result;
    EXPECT_THAT(result.err, Not(Has("memory|OOM")));
}

FOR_EACH_MPI(lack_of_memory_elsewhere);

TEST(kernel_log, gives_each_kill_its_cgroup_and_only_its_own_limit)
{
    ucsd_arena_t arena{};
    const ucsd_list_t kills = ucsd_logged_kills(
        "<4>[   24.511978] tide invoked oom-killer: gfp_mask=0xcc0(GFP_KERNEL), order=0\n"
        "<6>[   24.515015] memory: usage 307100kB, limit 307200kB, failcnt 27\n"
        "<6>[   24.515036] memory+swap: usage 307200kB, limit 9007199254740988kB, failcnt 0\n"
        "<6>[   24.515049] kmem: usage 1036kB, limit 9007199254740988kB, failcnt 0\n"
        "<6>[   24.516001] oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),cpuset=/,"
        "oom_memcg=/slurm/job_3,task_memcg=/slurm/job_3/step_0,task=tide,pid=71,uid=5\n"
        "<6>[   30.000000] audit: task_memcg=/slurm/job_9,task_memcg=/slurm/job_9\n"
        "<4>[   90.100000] ebb invoked oom-killer: gfp_mask=0x140dca, order=0\n"
        "<6>[   90.100900] oom-kill:constraint=CONSTRAINT_NONE,nodemask=(null),cpuset=/,"
        "global_oom,task_memcg=/slurm/job_4,task=ebb,pid=90,uid=5",
        &arena);
    strings found;

    for (size_t i = 0; i < kills.count; i++) {
        const auto *kill = static_cast<const ucsd_logged_kill_t *>(kills.items[i]);

        found.push_back(std::string(kill->cgroup) + " " + std::to_string(kill->usage / 1024) + " " +
                        std::to_string(kill->limit / 1024));
    }
    EXPECT_THAT(found, ElementsAre("/slurm/job_3/step_0 307100 307200", "/slurm/job_4 0 0"));
    ucsd_arena_release(&arena);
}

// MPICH over UCX cannot spawn.
using spawned_rank = cluster;

TEST_P(spawned_rank, is_named_as_such_and_its_world_is_read_on_every_node)
{
    build_mpi("mpi/spawned_crash.c");
    const outcome result = run_on_head(under_run(
        {GetParam().tool("mpirun"), "--bind-to", "none", "-H", "n1:4,n2:1", "-n", "3", "./case"}));

    EXPECT_THAT(result.err, Has("^ucs-debug: spawned rank 1 on n2 crashed in main")) << result;
    EXPECT_EQ("1 2 {'n1': '0', 'n2': '1'}",
              query("out/job.json", "job['world'], job['size'], job['hosts']"));
}

INSTANTIATE_TEST_SUITE_P(, spawned_rank, testing::Values(all_mpis()[0]),
                         testing::PrintToStringParamName());

} // namespace
