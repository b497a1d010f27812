// `run` passes signals, output and the status on as if it were not there.
#include "support/cluster.h"

namespace
{

constexpr const char *hydra_log = "=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES\n"
                                  "=   PID 41 RUNNING AT n3\n"
                                  "=   EXIT CODE: 9\n"
                                  "YOUR APPLICATION TERMINATED WITH THE EXIT STRING: Killed "
                                  "(signal 9)\n";
constexpr const char *open_mpi_log =
    "Primary job  terminated normally, but 1 process returned\n"
    "mpirun noticed that process rank 0 with PID 0 on node n3 exited on signal 9 (Killed).\n";

class invisible_run : public fixture
{
protected:
    // As a scheduler does: each by its pid, the parent first.
    void signal_each_process(pid_t session, int signo) const
    {
        shell("for p in $(awk '$6 == " + std::to_string(session) +
              " { print $1 }' /proc/[0-9]*/stat 2>/dev/null | sort -n); do echo $p; done >pids");
        for (const auto &pid : find_all(read_file(path("pids")), "[0-9]+")) {
            kill(std::stoi(pid), signo);
        }
    }

    launch on_terminal(const strings &argv) const
    {
        launch how = in_directory(argv);

        how.on_terminal = true;
        return how;
    }

    static strings open_mpi()
    {
        return {"mpirun.openmpi", "--allow-run-as-root", "-n", "1"};
    }
};

TEST_F(invisible_run, a_signal_arrives_once_however_it_is_sent)
{
    build("count_signals.c");
    process job(in_directory({command, "run", "./case"}));
    std::string expected = "ready\n";

    job.await(expected);
    for (int signo : {SIGTERM, SIGINT, SIGRTMIN + 1}) {
        const std::string line = "got " + std::to_string(signo) + "\n";

        kill(job.pid(), signo);
        job.await(expected += line);
        kill(-job.pid(), signo);
        job.await(expected += line);
        signal_each_process(job.pid(), signo);
        job.await(expected += line);
    }
    kill(job.pid(), SIGUSR2); // it is passed on after any second copy of the others
    EXPECT_EQ(expected, job.finish().out);
}

TEST_F(invisible_run, a_command_that_makes_its_own_group_still_gets_the_groups_signals)
{
    build("count_signals.c");
    process job(in_directory({command, "run", "./case", "own group"}));

    job.await("ready");
    kill(-job.pid(), SIGTERM);
    job.await("got");
    kill(job.pid(), SIGUSR2);
    EXPECT_EQ("ready\ngot 15\n", job.finish().out);
}

TEST_F(invisible_run, ctrl_z_stops_the_job_and_fg_continues_it)
{
    REQUIRE("bash");
    write("job", "echo ready; read -r line; echo got $line");
    process shell(on_terminal(
        {"bash", "-mc", std::string(command) + " run sh job; echo stopped $?; fg; echo ended $?"}));

    shell.await("ready");
    shell.send("\032");
    shell.await("stopped 148");
    shell.send("word\n");
    EXPECT_THAT(shell.finish().out, HasSubstr("got word\r\nended 0"));
}

TEST_F(invisible_run, it_dies_by_sigint_only_if_the_command_did)
{
    EXPECT_EQ(SIGINT, run({command, "run", "sh", "-c", "kill -INT $$"}).signal);
    EXPECT_EQ(130, run({command, "run", "sh", "-c", "exit 130"}).exit_code);
}

TEST_F(invisible_run, a_launcher_fails_on_a_full_disk_as_before)
{
    REQUIRE("mpirun.mpich");
    for (const std::string script :
         {"\"$@\" >/dev/full", "\"$@\" >/dev/full 2>&1", "ulimit -f 1; \"$@\" >file"}) {
        const strings job = {"mpirun.mpich", "-n", "1", "seq", "500"};
        const strings shell = {"sh", "-c", script, "sh"};
        const int plain = run(shell + job).exit_code;

        EXPECT_NE(0, plain) << script;
        EXPECT_EQ(plain, run(shell + strings{command, "run"} + job).exit_code) << script;
    }
}

TEST_F(invisible_run, modes_that_are_set_on_stdout_apply_to_the_keyboard)
{
    const std::string script = "stty -g <&1; stty -icanon -echo <&1; echo ready; head -c1; echo";
    std::string shown[2];

    for (const strings &prefix : {strings{}, strings{command, "run"}}) {
        process job(on_terminal(prefix + strings{"sh", "-c", script}));

        job.await("ready\r\n");
        job.send("k");
        job.await("ready\r\nk\r\n");
        shown[prefix.size() / 2] = job.finish().out;
    }
    EXPECT_EQ(shown[0], shown[1]);
}

TEST_F(invisible_run, a_stdout_that_nobody_reads_does_not_hold_up_stderr)
{
    write("job", "head -c 9000000 /dev/zero & until grep -qs pipe_w /proc/$!/wchan; do :; done;"
                 "seq 100000 >&2; : >done; wait");
    const outcome result = run(
        {"sh", "-c",
         std::string(command) + " run sh job | (until [ -e done ]; do sleep 0.1; done; wc -c)"});

    EXPECT_EQ("9000000\n", result.out);
    EXPECT_THAT(result.err, testing::EndsWith("\n100000\n"));
}

TEST_F(invisible_run, a_flood_through_a_pipe_arrives_whole_whether_its_reader_is_fast_or_slow)
{
    const std::string expected = shell("seq 2000000 | tee lines | cksum");

    for (const std::string reader :
         {"cksum", "(sleep 0.3; cksum)", "dd bs=700 status=none | cksum"}) {
        EXPECT_EQ(expected, shell(std::string(command) + " run cat lines | " + reader)) << reader;
    }
}

TEST_F(invisible_run, an_old_log_is_not_taken_for_the_launchers_word)
{
    REQUIRE("mpirun.mpich", "mpirun.openmpi");
    write("hydra.log", hydra_log);
    write("open-mpi.log", open_mpi_log);
    const strings hydra = {"mpirun.mpich", "-n", "1"};

    for (const strings &job : {
             strings{"sh", "-c", "cat *.log; cat *.log >&2; exit 137"},
             strings{"sh", "-c", "cat hydra.log; mpirun.mpich -n 1 true; cat hydra.log; exit 1"},
             hydra + strings{"sh", "-c", "cat hydra.log; exit 1"},
             hydra + strings{"sh", "-c", "cat open-mpi.log >&2; exit 9"},
             open_mpi() + strings{"sh", "-c", "cat open-mpi.log >&2; sleep 0.5"},
         }) {
        const outcome result = run(strings{command, "run"} + job);

        EXPECT_THAT(result.err, Not(HasSubstr("ucs-debug"))) << job.back();
    }
    EXPECT_THAT(shell("ls"), Not(Has("^ucs-debug-")));
}

TEST_F(invisible_run, hydras_word_is_found_in_a_file_and_after_a_flood)
{
    REQUIRE("mpirun.mpich");
    for (const std::string where : {">file", "| cat >file"}) {
        const outcome result =
            run({"sh", "-c", "\"$@\" " + where, "sh", command, "run", "mpirun.mpich", "-n", "1",
                 "sh", "-c", "seq 300000; kill -KILL $$"});

        EXPECT_THAT(result.err, Has("^ucs-debug: .* killed")) << where;
    }
}

TEST_F(invisible_run, the_word_of_a_launcher_that_a_script_starts_counts_however_soon_it_ends)
{
    REQUIRE("mpirun.mpich");
    write("job", "mpirun.mpich -n 1 sh -c 'kill -KILL $$'; exit $?");
    EXPECT_THAT(run({command, "run", "sh", "job"}).err, Has("^ucs-debug: .* killed"));
}

class checkpoint : public fixture, public testing::WithParamInterface<mpi>
{
};

TEST_P(checkpoint, is_written_after_a_signal_to_the_group)
{
    REQUIRE(GetParam().tool("mpirun"));
    build("mpi/checkpoint.c", "", GetParam().tool("mpicc"));
    for (int signo : {SIGTERM, SIGUSR1}) {
        std::string written[2];
        int exit_codes[2];

        for (size_t i : {0, 1}) {
            process job(
                in_directory((i == 0 ? strings{} : strings{command, "run"}) +
                                 strings{GetParam().tool("mpirun"), "-n", "1", "./case"},
                             {"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"}));

            job.await("ready");
            kill(-job.pid(), signo);
            exit_codes[i] = job.finish().exit_code;
            written[i] = shell("cat checkpoint || true; rm -f checkpoint");
        }
        EXPECT_EQ(written[0], written[1]) << signo;
        EXPECT_EQ(exit_codes[0], exit_codes[1]) << signo;
        EXPECT_THAT(written[1], Has(signo == SIGTERM ? "usr1=0 term=1" : "usr1=1 term=0"));
    }
}

INSTANTIATE_TEST_SUITE_P(, checkpoint, testing::Values(all_mpis()[0], all_mpis()[1]),
                         testing::PrintToStringParamName());

} // namespace
