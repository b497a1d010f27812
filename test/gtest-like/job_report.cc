// One report for a whole job: on a failure under `run`, and from `stacks --job`.
#include "support/cluster.h"

namespace
{

class whole_job : public cluster
{
protected:
    outcome crash_rank_4(const strings &launcher, const strings &flags = {})
    {
        return run_on_head(under_run(flags + launcher + strings{"./case", "4"}));
    }

    // Starts six ranks without us, of which rank 3 computes and the others wait for it.
    std::unique_ptr<process> start_bare(const std::string &name, const std::string &way)
    {
        auto job = std::make_unique<process>(
            on_head(strings{"sh", "-c", "echo $$ > " + name + ".pid; exec \"$@\"", "sh"} +
                    six_ranks() + strings{"./case", way}));

        await_ranks(*job, "started", 6);
        return job;
    }

    outcome stacks_of(const std::string &name, const strings &prefix = {})
    {
        outcome result = run_on_head(prefix + strings{"sh", "-c",
                                                      std::string("exec ") + command +
                                                          " stacks --format json --job $(cat " +
                                                          name + ".pid)"});

        write("stacks.json", result.out);
        return result;
    }

    void expect_nothing_of_ours_on(const std::string &node)
    {
        EXPECT_TRUE(eventually([&] {
            return find_all(run_on_node(node, "cat /proc/[0-9]*/cmdline | tr '\\0' ' '").out,
                            "internal-(collector|reporter)")
                .empty();
        }));
    }
};

TEST_P(whole_job, a_crash_gives_the_verdict_and_the_line_of_all_five_others)
{
    build_mpi("mpi/crash.c");
    const outcome result = crash_rank_4(six_ranks());

    expect_crash_of_rank_4(result);
    EXPECT_EQ("{'n1': '0-1', 'n2': '2-3', 'n3': '4-5'}", query("out/job.json", "job['hosts']"));
    EXPECT_THAT(result.err,
                Has("^ +The other 5 ranks wait for it in MPI_Allreduce #2 on MPI_COMM_WORLD\\.$"));
    EXPECT_THAT(result.err, Has("^ucs-debug: full report in .*/out/job.html$"));
    EXPECT_THAT(result.out + result.err,
                AllOf(Not(HasSubstr("{ucs-debug")), Not(HasSubstr("ucs-debug run"))));
    EXPECT_THAT(read_file(path("out/job.txt")), Has("MPI_Allreduce$"));
    EXPECT_THAT(result.out + result.err, Has("rank 4 with PID|RUNNING AT n[1-3]"))
        << "it dies as before";
    expect_nothing_of_ours_on("n3");

    // The ranks' own records and the job's tell the same story, and a second job replaces neither.
    const std::string first = read_file(path("out/job.json"));
    write("again.json", run({command, "report", "--format", "json", "out"}).out);
    EXPECT_EQ(groups_in("out/job.json") + verdict_in("out/job.json"),
              groups_in("again.json") + verdict_in("again.json"));
    crash_rank_4(six_ranks());
    EXPECT_EQ(first, read_file(path("out/job.json")));
    EXPECT_EQ("crash 4 null-pointer", verdict_in("out/job.2.json"));
}

TEST_P(whole_job, with_a_host_file_tagged_output_and_scripts_on_both_sides)
{
    build_mpi("mpi/crash.c");
    write("hosts", GetParam().is_hydra() ? "# nodes\nn1:2\nn2:2\nn3:2\n"
                                         : "# nodes\nn1 slots=2\nn2 slots=2\nn3 slots=2\n");
    write("rank.sh", "#!/bin/sh\nsleep 100 &\n./case 4 || kill -KILL 0\n", true);
    write("job.sh", "#!/bin/sh\n\"$@\"\nexit $?\n", true);
    const strings options = GetParam().is_hydra() ? strings{"-l", "-f", "hosts"}
                                                  : strings{"--tag-output", "--hostfile", "hosts"};
    const outcome result =
        run_on_head(under_run(strings{"./job.sh", GetParam().tool("mpirun")} + GetParam().options +
                              options + strings{"-n", "6", "./rank.sh"}));

    expect_crash_of_rank_4(result);
    EXPECT_THAT(result.err, Not(Has("^\\[[0-9,]+\\](<stderr>:)? *$"))) << "a tag without its line";
}

TEST_P(whole_job, ranks_that_crash_alike_are_shown_once)
{
    build_mpi("mpi/crash.c");
    const outcome result = run_on_head(under_run(six_ranks() + strings{"./case", "all"}));

    SCOPED_TRACE(result);
    EXPECT_EQ("crash 0-5 null-pointer", verdict_in("out/job.json"));
    EXPECT_EQ(1U, count_reports(result.err));
    EXPECT_EQ(1U, find_all(result.err, "store_halo  ").size());
    EXPECT_THAT(result.err, Has("^ucs-debug: ranks 0-5 on n1, n2, n3 crashed in store_halo"));
}

TEST_P(whole_job, a_binary_that_only_the_nodes_have_is_resolved_there)
{
    build_mpi("mpi/crash.c");
    for (const char *node : {"n1", "n2", "n3"}) {
        run_on_node(node, "cp " + path("case") + " /run/case");
    }
    expect_crash_of_rank_4(run_on_head(under_run(six_ranks() + strings{"/run/case", "4"})));
}

TEST_P(whole_job, different_builds_of_a_library_are_pointed_out)
{
    shell("echo 'int odd = 1;' | gcc -shared -x c - -o libodd.so; echo 'int odd = 2;' | gcc "
          "-shared -x c - -o other.so");
    build_mpi("mpi/crash.c", "-Wl,--no-as-needed -L. -lodd -Wl,-rpath,/run");
    shell("mv libodd.so usual.so"); // Open MPI 5 puts the working directory in the search path
    for (const std::string node : {"n1", "n2", "n3"}) {
        run_on_node(node, "cp " + path(node == "n2" ? "other.so" : "usual.so") + " /run/libodd.so");
    }
    EXPECT_THAT(crash_rank_4(six_ranks()).err,
                Has("2 different builds of libodd.so: .*\\) in ranks 2-3 on n2"));
}

TEST_P(whole_job, where_ptrace_is_refused_the_ranks_capture_themselves)
{
    build("without_ptrace.c", "-o without-ptrace");
    build_mpi("mpi/crash.c");
    expect_crash_of_rank_4(
        run_on_head(strings{"./without-ptrace"} + under_run(six_ranks() + strings{"./case", "4"})));
}

TEST_P(whole_job, a_dead_node_is_listed_as_missing_within_the_deadline)
{
    build_mpi("mpi/crash.c");
    process job(on_head(under_run(strings{"--hold-timeout", "15s"} + six_ranks() +
                                  strings{"./case", "4", path("go")})));

    await_ranks(job, "started", 6);
    run_on_node("n2", SOURCE_DIR "/test/cluster.sh fault down");
    write("go", "");
    job.await("full report in");
    SCOPED_TRACE(job.so_far());
    EXPECT_THAT(job.so_far().err, AllOf(Has("^ucs-debug: missing: ranks 2-3 on n2$"),
                                        Not(HasSubstr("UCS_HOLD_TIMEOUT"))));
    EXPECT_EQ("crash 4 null-pointer", verdict_in("out/job.json"));
    EXPECT_EQ("2-3 ['4', '0-1,5']",
              query("out/job.json", "job['missing'], [g['ranks'] for g in job['groups']]"));
    expect_nothing_of_ours_on("n3");
}

TEST_P(whole_job, ctrl_c_during_a_slow_collection_gives_a_partial_report)
{
    build_mpi("mpi/crash.c");
    write("agent",
          "#!/bin/sh\n[ \"$1\" != n2 ] || [ ! -e " + path("go") + " ] || exec sleep 100\nexec " +
              path("cluster/agent") + " \"$@\"\n",
          true);
    const std::string agent = path("agent");
    launch how = on_head(under_run(six_ranks() + strings{"./case", "4", path("go")}),
                         {"OMPI_MCA_plm_rsh_agent=" + agent, "PRTE_MCA_plm_ssh_agent=" + agent,
                          "HYDRA_LAUNCHER_EXEC=" + agent});
    how.argv.insert(how.argv.begin(), {"env", "--default-signal=INT"});
    how.on_terminal = true;
    process job(how);

    await_ranks(job, "started", 6);
    write("go", "");
    job.await("reading the ranks: 2 of 3 nodes");
    job.send("\003");
    job.await("full report in");
    EXPECT_EQ("crash 4 null-pointer", verdict_in("out/job.json"));
    EXPECT_EQ("2-3", query("out/job.json", "job['missing']"));
    EXPECT_THAT(job.so_far().out, AllOf(HasSubstr("interrupted before every node had answered"),
                                        HasSubstr("\033[1;31m")));
    expect_nothing_of_ours_on("n3");
}

TEST_P(whole_job, a_killed_rank_is_the_cause_and_its_peers_errors_are_the_effect)
{
    build_mpi("mpi/exchange.c");
    process job(on_head(under_run(six_ranks() + strings{"./case", "8"})));

    await_ranks(job, "exchanging", 6);
    run_on_node("n2", "for p in /proc/[0-9]*; do if grep -qzxE '(OMPI_COMM_WORLD|PMI)_RANK=3' "
                      "$p/environ; then kill -KILL ${p#/proc/}; fi; done");
    const outcome result = job.finish();

    // Hydra names a pid and a host, but no rank.
    EXPECT_THAT(verdict_in("out/job.json"),
                Has(GetParam().is_hydra() ? "^killed 3? None$" : "^killed 3 None$"))
        << result;
    EXPECT_THAT(result.err, Has("^ucs-debug: .* on n2 was killed by SIGKILL"));
    EXPECT_NE(0, result.exit_code);
}

TEST_P(whole_job, a_command_without_mpi_that_exits_with_an_error_gets_no_report)
{
    write("rank.sh", "#!/bin/sh\n[ \"$OMPI_COMM_WORLD_RANK$PMI_RANK\" != 1 ] || exit 3\nsleep 1\n",
          true);
    const outcome result = run_on_head(under_run(six_ranks() + strings{"./rank.sh"}));

    EXPECT_EQ(3, result.exit_code);
    EXPECT_THAT(result.err, Not(HasSubstr("ucs-debug")));
    EXPECT_THAT(shell("ls"), Not(Has("^out$")));
}

TEST_P(whole_job, a_rank_that_exits_early_is_not_said_to_be_killed_from_outside)
{
    build_mpi("mpi/waits.c");
    const outcome result = run_on_head(under_run(mpirun(6, "n1:6") + strings{"./case", "exited"}));

    EXPECT_NE(0, result.exit_code);
    EXPECT_THAT(result.err, Not(Has("from outside|Exiting without|cannot reach")));
    EXPECT_THAT(result.err,
                Has("^ucs-debug: rank 3 on n1 exited in .*: status 3, without MPI_Finalize"))
        << result;
}

TEST_P(whole_job, a_ranks_children_crash_and_the_job_goes_on)
{
    build("faults/null_write.c", "-o helper");
    build_mpi("mpi/healthy.c");
    const outcome result =
        run_on_head(strings{command, "run"} + mpirun(2, "n1:2") + strings{"./case", "children"});

    EXPECT_EQ(0, result.exit_code) << result;
    EXPECT_THAT(result.err, AllOf(HasSubstr("This is a child process of the rank"),
                                  Not(Has("ucs-debug:|ucs-debug run"))));
    EXPECT_THAT(shell("ls"), Not(Has("^ucs-debug-")));
}

TEST_P(whole_job, stacks_reads_all_six_ranks_of_each_of_two_jobs_that_were_started_without_us)
{
    build_mpi("mpi/waits.c");
    const auto first = start_bare("first", "straggler");
    const auto second = start_bare("second", "stopped");
    const std::string barrier = "0-2,4-5 " + marked("mpi/waits.c", "main") + " MPI_Barrier";

    ASSERT_TRUE(eventually([&] {
        return stacks_of("first").exit_code == 0 &&
               find_all(groups_in("stacks.json"), "\n").size() == 1;
    }));
    EXPECT_THAT(groups_in("stacks.json"),
                Has("^3 " + marked("mpi/waits.c", "compute") + " .*\n" + barrier + "$"));
    EXPECT_EQ("none  None", verdict_in("stacks.json"));
    EXPECT_EQ("6  n3", query("stacks.json", "job['size'], job['missing'], max(job['hosts'])"));

    ASSERT_TRUE(eventually([&] {
        return stacks_of("second").exit_code == 0 &&
               query("stacks.json", "job['stopped'], len(job['groups'])") == "3 2";
    }));
    EXPECT_THAT(groups_in("stacks.json"), Has("^3 stopped .*\n" + barrier + "$"));
    EXPECT_EQ(
        "1\n",
        run_on_node("n2", "grep -lE '^State:.*(stop|tracing)' /proc/[0-9]*/status | wc -l").out);

    build("without_ptrace.c", "-o without-ptrace");
    const outcome refused = stacks_of("first", {"./without-ptrace"});
    EXPECT_EQ(1, refused.exit_code);
    EXPECT_THAT(refused.err, HasSubstr("cannot be read: permission denied"));
}

FOR_EACH_MPI(whole_job);

// Only hydra has a daemon on the launcher's node too.
class stopped_daemon : public cluster
{
};

TEST_P(stopped_daemon, a_crash_below_it_is_reported_although_its_stderr_is_held_up)
{
    build_mpi("mpi/crash.c");

    // On the launcher's node the rank is found in /proc, and on another by its saved record.
    for (const std::string node : {"head", "n2"}) {
        const strings job_line = mpirun(2, node + ":2") +
                                 strings{"sh", "-c", "echo $PPID >daemon; exec ./case 1 $PWD/go"};
        process job(
            on_head(node == "head" ? strings{command, "run"} + job_line : under_run(job_line)));
        const auto signal_daemon = [&](const std::string &name) {
            const std::string script = "kill -" + name + " " + read_file(path("daemon"));

            node == "head" ? run_on_head({"sh", "-c", script}) : run_on_node(node, script);
        };

        await_ranks(job, "started", 2);
        signal_daemon("STOP");
        write("go", "");
        job.await("ucs-debug: rank 1 on " + node + " crashed in store_halo");
        signal_daemon("CONT");
        EXPECT_THAT(job.finish().err, Not(HasSubstr("UCS_HOLD_TIMEOUT")));
        shell("rm go");
    }
}

INSTANTIATE_TEST_SUITE_P(, stopped_daemon, testing::Values(all_mpis()[1]),
                         testing::PrintToStringParamName());

class large_job : public cluster
{
};

TEST_P(large_job, sixty_four_ranks_merge)
{
    build_mpi("mpi/crash.c");
    const outcome result =
        run_on_head(under_run(strings{"--hold-timeout", "2m"} + mpirun(64, "n1:22,n2:21,n3:21") +
                              strings{"./case", "40", "."}));

    EXPECT_EQ("crash 40 null-pointer", verdict_in("out/job.json")) << result;
    EXPECT_EQ("64  40",
              query("out/job.json", "job['size'], job['missing'], job['groups'][0]['ranks']"));
    EXPECT_THAT(result.err, Has("The other 63 ranks wait|Ranks .* wait for it"));
}

INSTANTIATE_TEST_SUITE_P(, large_job, testing::Values(all_mpis()[0]),
                         testing::PrintToStringParamName());

} // namespace
