// The MPI layer and the watchdog: who waits for whom.
#include "support/cluster.h"

namespace
{

class stuck_job : public cluster
{
protected:
    static strings watched(const strings &argv, const std::string &action = "abort")
    {
        return under_run(strings{"--hang-timeout", "1s", "--on-hang", action} + argv);
    }

    // Run a job until the watchdog ends it, and return what the terminal showed.
    std::string expect_verdict(const strings &program, const std::string &verdict,
                               const strings &environment = {})
    {
        const outcome result = run_on_head(watched(six_ranks() + program), environment);

        EXPECT_EQ(124, result.exit_code) << result;
        EXPECT_EQ(verdict, verdict_in("out/job.json")) << result;
        return result.err + result.out;
    }

    std::string expect_verdict(const char *way, const std::string &verdict)
    {
        build_mpi("mpi/waits.c");
        return expect_verdict(strings{"./case", way}, verdict);
    }

    static std::string line_of(const std::string &label)
    {
        return find_all(marked("mpi/waits.c", label), " (.*)").at(0);
    }

    void expect_network(const std::string &fault)
    {
        build_mpi("mpi/exchange.c");
        process job(on_head(under_run(strings{"--hang-timeout", "3s", "--on-hang", "abort"} +
                                      mpirun(3, "n1,n2,n3") + strings{"./case", "8"})));

        await_ranks(job, "exchanging", 3);
        run_on_node("n2", SOURCE_DIR "/test/cluster.sh fault " + fault);
        const outcome result = job.finish();

        SCOPED_TRACE(result);
        EXPECT_NE(0, result.exit_code);
        EXPECT_THAT(verdict_in("out/job.json"), Has("^network (0-1|1-2|0-2) "));
        EXPECT_THAT(query("out/job.json", "job['verdict']['summary']"),
                    Has("^rank [02] on n[13] cannot reach rank 1 on n2|^rank 1 on n2 cannot reach "
                        "rank [02] on n[13]"));
    }
};

TEST_P(stuck_job, a_receive_cycle)
{
    const std::string shown = expect_verdict("receive_cycle", "deadlock 1-2,4 None");

    EXPECT_THAT(shown, Has("rank 2 on n2 waits in MPI_Recv from rank 4, tag 7, on MPI_COMM_WORLD, "
                           "in receive \\(.*" +
                           line_of("receive")));
    EXPECT_THAT(shown, HasSubstr("The other 3 ranks wait for them in MPI_Barrier #2"));
    EXPECT_EQ(0U, count_reports(shown));
    EXPECT_EQ("", run_on_node("n2", "grep -ls '^case' /proc/[0-9]*/comm | xargs -r dirname | xargs "
                                    "-rI{} grep -l 'State:.[RS]' {}/status")
                      .out);
}

TEST_P(stuck_job, a_cycle_through_irecv_and_wait)
{
    EXPECT_THAT(expect_verdict("request_cycle", "deadlock 1-2,4 None"),
                Has("MPI_Wait for MPI_Irecv from rank 1, tag 7.*" + line_of("request_cycle")));
}

TEST_P(stuck_job, a_cycle_on_a_split_communicator)
{
    EXPECT_THAT(expect_verdict("split_cycle", "deadlock 3,5 None"),
                HasSubstr("rank 5 on n3 waits in MPI_Recv from rank 3, tag 7, on half"));
}

TEST_P(stuck_job, large_sends_head_to_head)
{
    EXPECT_THAT(expect_verdict("head_to_head", "deadlock 0,5 send-cycle"),
                Has("MPI_Send to rank 5, tag 3.*" + line_of("head_to_head")));
}

TEST_P(stuck_job, mismatched_collectives)
{
    EXPECT_THAT(expect_verdict("mismatch", "deadlock 0-5 collective-mismatch"),
                HasSubstr("rank 2 on n2 waits in MPI_Bcast #2 (root 0)"));
}

TEST_P(stuck_job, an_early_finalize)
{
    expect_verdict("early_finalize", "deadlock 3-4 early-finalize");
}

TEST_P(stuck_job, a_straggler)
{
    EXPECT_THAT(
        expect_verdict("straggler", "hang 3 None"),
        Has("waits for rank 3 on n2, which is outside MPI, in compute \\(.*" + line_of("compute")));
}

TEST_P(stuck_job, a_wildcard_that_a_straggler_may_satisfy)
{
    expect_verdict("wildcard_with_straggler", "hang 3 None");
}

TEST_P(stuck_job, a_wildcard_that_nobody_can_satisfy)
{
    EXPECT_THAT(expect_verdict("wildcard_for_nobody", "deadlock 0-5 None"),
                HasSubstr("from any rank"));
}

TEST_P(stuck_job, a_cycle_in_fortran_through_mpi_f08)
{
    REQUIRE("gfortran");
    build_mpi("mpi/cycle.f90", "-cpp -DBINDING=3");
    EXPECT_THAT(expect_verdict({"./case", "-"}, "deadlock 1-2 None"),
                HasSubstr(find_all(marked("mpi/cycle.f90", "cycle"), " (.*)").at(0)));
}

TEST_P(stuck_job, only_a_vague_mpi_error_is_blamed_on_a_socket_that_has_just_failed)
{
    build_mpi("mpi/waits.c");
    // MPICH 4.0 ends only one node's ranks after MPI_Comm_call_errhandler, with or without us.
    const strings launcher = GetParam().is_hydra() ? mpirun(6, "n1:6") : six_ranks();
    outcome result = run_on_head(under_run(launcher + strings{"./case", "lost_send"}));
    EXPECT_THAT(verdict_in("out/job.json"), Has("^network 3 ")) << result;
    EXPECT_THAT(result.err, Has("rank 3\\] Network error: Connection reset by remote peer"));

    shell("rm -r out");
    result = run_on_head(under_run(launcher + strings{"./case", "bad_tag_after_send"}));
    EXPECT_EQ("mpi-error 3 mpi-fatal", verdict_in("out/job.json")) << result;
}

TEST_P(stuck_job, a_fatal_error_and_an_abort_keep_their_exit_codes)
{
    build_mpi("mpi/waits.c");
    for (const auto &[way, cause, label, threads] :
         {std::tuple{"truncated", "mpi-fatal", "receive", strings{}},
          {"truncated", "mpi-fatal", "receive", {"with threads"}},
          {"aborted", "mpi-abort", "aborted", {}}}) {
        const outcome result =
            run_on_head(under_run(six_ranks() + strings{"./case", way} + threads));

        SCOPED_TRACE(result);
        EXPECT_EQ(std::string("mpi-error 3 ") + cause, verdict_in("out/job.json"));
        EXPECT_THAT(groups_in("out/job.json"),
                    Has("^3 " + marked("mpi/waits.c", label) + ".*\n0-2,4-5 " +
                        marked("mpi/waits.c", "main") + " MPI_Barrier$"));
        EXPECT_THAT(result.err, Has("rank 3\\] (MPI error: MPI_Recv: .*[Mm]essage truncated|"
                                    "Giving up: MPI_Abort .* code 42)"));
        if (!GetParam().is_hydra()) { // which may lose a rank's last words
            EXPECT_THAT(result.err, Has("MPI_ERR_TRUNCATE|MPI_ABORT"));
        }
        EXPECT_EQ(cause == std::string("mpi-abort") ? 42
                  : GetParam().is_hydra()           ? 14
                                                    : 15,
                  result.exit_code);
        shell("rm -r out");
    }
}

TEST_P(stuck_job, connections_that_are_reset)
{
    expect_network("reset");
}

TEST_P(stuck_job, packets_that_are_dropped)
{
    expect_network("drop");
}

TEST_P(stuck_job, a_master_that_idles_past_the_timeout_is_left_alone)
{
    build_mpi("mpi/healthy.c");
    const outcome result = run_on_head(watched(
        mpirun(3, GetParam().is_hydra() ? "n1:3" : "n1,n2,n3") + strings{"./case", "idle_master"}));

    EXPECT_EQ(0, result.exit_code);
    EXPECT_EQ("result 50\n", result.out + result.err);
    EXPECT_THAT(shell("ls"), Not(Has("^out$")));
}

TEST_P(stuck_job, the_programs_own_error_handlers_work_as_before)
{
    build_mpi("mpi/healthy.c");
    const outcome result = run_on_head(watched(mpirun(1, "n1") + strings{"./case", "handlers"}));

    EXPECT_EQ("fatal at first: 1\nreturned: 1\nown handler\n", result.out + result.err);
    EXPECT_EQ(0, result.exit_code);
}

TEST_P(stuck_job, another_pmpi_tool_works_before_and_after_us)
{
    build_mpi("mpi/tool.c", "-shared -fPIC -o tool.so");
    build_mpi("mpi/waits.c");
    write("after.sh",
          "#!/bin/sh\nLD_PRELOAD=$LD_PRELOAD:" + path("tool.so") + " exec ./case receive_cycle\n",
          true);
    write("before.sh",
          "#!/bin/sh\nLD_PRELOAD=" + path("tool.so") + ":$LD_PRELOAD exec ./case receive_cycle\n",
          true);
    write("either.sh",
          "#!/bin/sh\n[ \"$OMPI_COMM_WORLD_RANK$PMI_RANK\" = 1 ] && exec ./before.sh\nexec "
          "./after.sh\n",
          true);

    EXPECT_THAT(expect_verdict({"./either.sh", "-"}, "deadlock 1-2,4 None"),
                AllOf(HasSubstr("the tool saw a receive from 2"),
                      HasSubstr("the tool saw a receive from 4")));
}

FOR_EACH_MPI(stuck_job);

// What does not depend on the MPI runs on the one that starts and ends fastest.
class stuck_graph : public stuck_job
{
};

TEST_P(stuck_graph, waitall_needs_each_request)
{
    expect_verdict("wait_all", "deadlock 0-1 None");
}

TEST_P(stuck_graph, waitany_needs_only_one)
{
    expect_verdict("wait_any", "hang 3 None");
}

TEST_P(stuck_graph, requests_that_may_be_complete_make_no_cycle)
{
    expect_verdict("halo_with_straggler", "hang 3 None");
}

TEST_P(stuck_graph, a_cycle_of_persistent_requests)
{
    expect_verdict("persistent_cycle", "deadlock 1-2,4 None");
}

TEST_P(stuck_graph, a_cycle_of_polls_is_not_certain)
{
    EXPECT_THAT(expect_verdict("polling_cycle", "hang 1-2,4 None"),
                HasSubstr("polls with MPI_Iprobe from rank 2"));
}

TEST_P(stuck_graph, a_cycle_that_another_thread_may_break_is_not_certain)
{
    expect_verdict("threaded_cycle", "hang 1-2,4 None");
}

TEST_P(stuck_graph, an_error_in_a_call_that_we_do_not_wrap_ends_a_threaded_job_too)
{
    build_mpi("mpi/waits.c");
    EXPECT_NE(0, run_on_head(under_run(six_ranks() + strings{"./case", "bad_type", "with threads"}))
                     .exit_code);
    EXPECT_EQ("mpi-error 3 mpi-fatal", verdict_in("out/job.json"));
}

TEST_P(stuck_graph, a_stopped_rank)
{
    EXPECT_THAT(expect_verdict("stopped", "hang 3 None"), HasSubstr("is stopped by a signal"));
}

TEST_P(stuck_graph, report_reports_once_and_lets_the_job_finish)
{
    build_mpi("mpi/healthy.c");
    process job(on_head(watched(mpirun(2, "n1:2") + strings{"./case", "gated"}, "report")));

    job.await("full report in");
    write("go", "");
    const outcome result = job.finish();
    EXPECT_EQ(0, result.exit_code) << result;
    EXPECT_EQ("hang 1 None", verdict_in("out/job.json"));
    EXPECT_EQ("job.html\njob.json\njob.txt\n", shell("ls out"));
}

TEST_P(stuck_graph, time_spent_suspended_does_not_count)
{
    build_mpi("mpi/healthy.c");
    process job(on_head(mpirun(2, "n1:2") +
                        strings{"env", preload, "UCS_HANG_TIMEOUT=4s", "./case", "gated"}));

    const std::string pids = job.await("waiting ([0-9]+\nwaiting [0-9]+)\n");
    const std::string ranks = find_all(pids, "[0-9]+").at(0) + " " + find_all(pids, "[0-9]+").at(1);
    run_on_node("n1", "kill -STOP " + ranks + "; sleep 5; kill -CONT " + ranks +
                          "; sleep 1; touch " + path("go"));
    const outcome result = job.finish();
    EXPECT_EQ(0, result.exit_code);
    EXPECT_EQ("", result.err);
}

TEST_P(stuck_graph, without_run_each_stuck_rank_prints_its_stack_and_acts_alone)
{
    build_mpi("mpi/waits.c");
    const outcome result =
        run_on_head(six_ranks() + strings{"env", preload, "UCS_HANG_TIMEOUT=1s",
                                          "UCS_ON_HANG=abort", "./case", "straggler"});

    EXPECT_EQ(5U, find_all(result.err, "\\] Hang: no MPI call has completed").size()) << result;
    EXPECT_THAT(frames_in(result.err), Contains(marked("mpi/waits.c", "main")).Times(5));
    EXPECT_THAT(result.err, Not(HasSubstr("Network error")));
    EXPECT_NE(0, result.exit_code);
}

TEST_P(stuck_graph, stacks_gives_the_verdict_without_a_watchdog)
{
    build_mpi("mpi/waits.c");
    process job(on_head(strings{"sh", "-c", "echo $$ > pid; exec \"$@\"", "sh"} +
                        under_run(six_ranks() + strings{"./case", "receive_cycle"})));

    await_ranks(job, "started", 6);
    EXPECT_TRUE(eventually([&] {
        return !find_all(
                    run_on_head({"sh", "-c", command + std::string(" stacks --job $(cat pid)")})
                        .out,
                    "^ucs-debug: deadlock: ranks 1-2,4 wait")
                    .empty();
    }));
    EXPECT_EQ("", run_on_node("n1", "grep -s ucs-idle /proc/[0-9]*/task/*/comm").out);
}

INSTANTIATE_TEST_SUITE_P(, stuck_graph, testing::Values(all_mpis()[1]),
                         testing::PrintToStringParamName());

// "deadlock" is said when it is certain, and only then.
class doubtful_job : public stuck_job
{
protected:
    // Returns the summary and the details.
    std::string expect_doubt(const char *way, const std::string &verdict)
    {
        build_mpi("mpi/doubts.c", "-pthread");
        const outcome result = run_on_head(watched(mpirun(4, "n1:4") + strings{"./case", way}));

        EXPECT_EQ(verdict, verdict_in("out/job.json")) << result;
        return query("out/job.json",
                     "'\\n'.join([job['verdict']['summary'], *job['verdict']['details']])");
    }

    static std::string line_in(const std::string &label)
    {
        return find_all(marked("mpi/doubts.c", label), " (.*)").at(0);
    }
};

TEST_P(doubtful_job, communicators_from_similar_groups_are_told_apart)
{
    expect_doubt("similar_groups", "hang 0 None");
}

TEST_P(doubtful_job, a_reused_handle_is_not_taken_for_its_last_request)
{
    expect_doubt("reused_handle", "hang 2 None");
}

TEST_P(doubtful_job, a_slow_callback_in_finalize_is_the_programs_own_work)
{
    EXPECT_THAT(expect_doubt("slow_callback", "hang 0 None"), HasSubstr(line_in("be_slow")));
}

TEST_P(doubtful_job, a_second_threads_wait_has_that_threads_line)
{
    EXPECT_THAT(expect_doubt("second_thread", "hang 0,3 None"),
                Has("rank 0 on n1 waits in MPI_Recv from rank 3, .*" + line_in("receive")));
}

TEST_P(doubtful_job, the_rank_that_skips_a_file_collective_is_blamed)
{
    EXPECT_THAT(expect_doubt("file_without_root", "deadlock 0-3 None"),
                AllOf(Has("^deadlock: rank 0 on n1 has not called MPI_File_set_size on the file "),
                      Has("rank 0 on n1 waits in MPI_Barrier")));
}

TEST_P(doubtful_job, a_request_whose_message_was_sent_is_not_awaited)
{
    EXPECT_THAT(expect_doubt("wrong_tag", "hang 1-2 None"),
                AllOf(Not(HasSubstr("MPI_Irecv from rank 0")),
                      HasSubstr("a message with tag 12, but rank 2 waits for tag 11")));
}

TEST_P(doubtful_job, a_message_in_flight_makes_no_deadlock)
{
    REQUIRE("tc");
    build_mpi("mpi/doubts.c", "-pthread");
    for (const char *how : {"buffered", "freed"}) {
        process job(on_head(strings{"sh", "-c", "echo $$ > pid; exec \"$@\"", "sh"} +
                            under_run(mpirun(2, "n1,n2") + strings{"./case", "in_flight", how})));
        std::string shown;

        await_ranks(job, "connected", 2);
        ASSERT_EQ(0, run_on_node("n1", "tc qdisc replace dev eth0 root tbf rate 1mbit burst 32k "
                                       "latency 400ms")
                         .exit_code);
        write("go", "");
        EXPECT_TRUE(eventually([&] {
            shown =
                run_on_head({"sh", "-c", command + std::string(" stacks --job $(cat pid)")}).out;
            return !find_all(shown, "^ucs-debug: (hang|deadlock)").empty();
        }));
        EXPECT_THAT(shown,
                    AllOf(Has("^ucs-debug: hang"),
                          HasSubstr("Rank 0 has sent rank 1 a message that may be on its way")));
        run_on_node("n1", "tc qdisc del dev eth0 root");
        run_on_head({"sh", "-c", "kill $(cat pid); rm go"});
        job.finish();
    }
}

TEST_P(doubtful_job, a_cycle_is_certain_after_messages_of_every_kind)
{
    expect_doubt("cycle_after_traffic", "deadlock 0-1 None");
}

TEST_P(doubtful_job, a_cycle_is_certain_after_the_tables_have_overflowed)
{
    expect_doubt("cycle_after_many_comms", "deadlock 0-1 None");
}

TEST_P(doubtful_job, a_cycle_is_certain_beside_a_message_with_another_tag)
{
    EXPECT_THAT(expect_doubt("cycle_with_a_stray", "deadlock 0-1 None"),
                HasSubstr("a message with tag 1600, but rank 0 waits for tag 0"));
}

INSTANTIATE_TEST_SUITE_P(, doubtful_job, testing::Values(all_mpis()[1]),
                         testing::PrintToStringParamName());

// Debian builds mpi4py against its Open MPI, whose older Fortran bindings call only PMPI.
class stuck_bindings : public stuck_job
{
};

TEST_P(stuck_bindings, a_cycle_in_mpi4py)
{
    if (run({"/usr/bin/python3", "-c", "import mpi4py"}).exit_code != 0) {
        GTEST_SKIP() << "python3-mpi4py is not installed";
    }
    const outcome result =
        run_on_head(under_run(strings{"--hang-timeout", "2s", "--on-hang", "abort"} + six_ranks() +
                              strings{"/usr/bin/python3", victim_path("mpi/cycle.py")}));

    EXPECT_EQ("deadlock 1-2 None", verdict_in("out/job.json")) << result;
}

TEST_P(stuck_bindings, a_cycle_through_each_older_fortran_binding)
{
    REQUIRE("gfortran");
    build_mpi("mpi/cycle.f90", "-cpp -DBINDING=1 -o header");
    build_mpi("mpi/cycle.f90", "-cpp -DBINDING=2 -o module");
    write("either.sh", "#!/bin/sh\n[ $OMPI_COMM_WORLD_RANK = 1 ] && exec ./header\nexec ./module\n",
          true);
    expect_verdict({"./either.sh", "-"}, "deadlock 1-2 None");
}

INSTANTIATE_TEST_SUITE_P(, stuck_bindings, testing::Values(all_mpis()[0]),
                         testing::PrintToStringParamName());

class mpi_stubs : public fixture
{
};

TEST_F(mpi_stubs, a_program_without_mpi_does_not_find_one_in_us)
{
    write("probe.c", "#include <dlfcn.h>\nint MPI_Init(int *, char ***) __attribute__((weak));\n"
                     "int main(void) { return (MPI_Init != 0) + 2 * (dlsym(RTLD_DEFAULT, "
                     "\"MPI_Send\") != 0); }\n");
    write("needs.c", "int MPI_Finalize(void);\nint main(void) { return MPI_Finalize(); }\n");
    shell("gcc -D_GNU_SOURCE probe.c -o probe -ldl");

    EXPECT_EQ(0, run({"./probe"}, {preload}).exit_code);
    EXPECT_NE(0, run({"gcc", "needs.c", library}).exit_code);
}

TEST_F(mpi_stubs, a_weak_call_that_the_mpi_lacks_is_null_in_a_module_that_is_loaded_late)
{
    write("mpi.c", "int PMPI_Comm_rank(void) { return 0; }\nint MPI_Init(void) { return 0; }\n");
    write("module.c", "int MPI_Init(void), MPI_Session_init(void) __attribute__((weak));\n"
                      "int start(void) { return MPI_Init() + 5 + (MPI_Session_init != 0); }\n");
    write("app.c", "#include <dlfcn.h>\nint main(void) { int (*start)(void) = "
                   "dlsym(dlopen(\"./module.so\", RTLD_NOW), \"start\"); return start(); }\n");
    shell("gcc -shared -fPIC mpi.c -o libmpi.so; gcc -shared -fPIC module.c -L. -lmpi "
          "-Wl,-rpath,$PWD -o module.so; gcc app.c -ldl -o case");

    EXPECT_EQ(5, run({"./case"}, {preload}).exit_code);
}

TEST_F(mpi_stubs, the_state_of_another_version_gets_a_note)
{
    build("mpi/other_layer.c", "-D_GNU_SOURCE");
    process victim(in_directory({"./case"}));

    victim.await("ready");
    const outcome result = run({command, "stacks", std::to_string(victim.pid())});
    EXPECT_THAT(result.out + result.err, Has("MPI layer is of another build .*protocol 1000,"));
}

TEST_F(mpi_stubs, an_unknown_mpi_gets_no_layer_and_one_remark)
{
    write("mpi.c", "int PMPI_Comm_rank(void) { return 0; }\n"
                   "long MPI_Send(long a, long b, long c, long d, long e, long f) { return a + b + "
                   "c + d + e + f; }\n");
    write("app.c",
          "long MPI_Send(long, long, long, long, long, long);\n"
          "int main(void) { return MPI_Send(1, 2, 3, 4, 5, 6) + MPI_Send(1, 1, 1, 1, 1, 1); }\n");
    shell("gcc -shared -fPIC mpi.c -Wl,-soname,libmpi.so.7 -o libmpi.so.7; gcc app.c libmpi.so.7 "
          "-Wl,-rpath,$PWD -o case");
    const outcome result = run({command, "run", "./case"});

    EXPECT_EQ(27, result.exit_code);
    EXPECT_THAT(find_all(result.err, "^.+$"),
                ElementsAre(HasSubstr("no MPI layer for libmpi.so.7")));
    EXPECT_EQ("", run({"./case"}, {preload}).err);
}

} // namespace
