// `ucs-debug run` as something that stands between a user and any program.
#include "support/fixture.h"

namespace
{

class wrapper : public fixture
{
protected:
    static strings wrapped(const std::string &script)
    {
        return {command, "run", "--", "sh", "-c", script};
    }
};

TEST_F(wrapper, passes_streams_and_status_through_and_creates_nothing)
{
    process job(in_directory(
        strings{command, "run", "--report-dir", "out", "sh", "-c", "cat; printf err >&2; exit 7"}));
    const std::string bytes("a\0\xff\r\n[n1:1 rank 0] no newline", 29);

    job.send(bytes);
    job.await("no newline"); // an unfinished line is not kept back for long
    const outcome result = job.finish();
    EXPECT_EQ(bytes, result.out);
    EXPECT_EQ("err", result.err);
    EXPECT_EQ(7, result.exit_code);
    EXPECT_EQ("", shell("ls -A"));
}

TEST_F(wrapper, loses_nothing_of_a_large_output_and_keeps_the_order_of_joined_streams)
{
    const std::string script =
        "seq 300000; head -c 300000 /dev/zero; for i in $(seq 300); do echo $i; echo e$i >&2; done";

    write("job", script, true);
    EXPECT_EQ(shell("sh job 2>&1 | cksum"),
              shell(std::string(command) + " run sh job 2>&1 | cksum"));
}

TEST_F(wrapper, exits_as_a_shell_would)
{
    write("data", "");
    EXPECT_EQ(128 + SIGKILL, run(wrapped("kill -KILL $$")).exit_code);
    EXPECT_EQ(127, run({command, "run", "no-such-program"}).exit_code);
    EXPECT_EQ(126, run({command, "run", "./data"}).exit_code);
    EXPECT_EQ(5, run(strings{"env", "--ignore-signal=CHLD"} + wrapped("exit 5")).exit_code);
    EXPECT_EQ("y\n141\n", shell(std::string("(") + command +
                                " run yes || echo $? > status) | head -1; cat status"));
    EXPECT_EQ("5\n", shell(std::string(command) + " run sh -c 'exit 5' <&- >&- 2>&- || echo $?"));
}

TEST_F(wrapper, a_report_that_cuts_into_another_is_still_known_to_be_alike)
{
    build("faults/null_write.c");
    // Under that name, this is a launcher's daemon that reads its rank's stderr.
    shell("cp $(readlink -f /usr/bin/python3) orted");
    write("daemon", "import subprocess\nrank = subprocess.run('./case', stderr=subprocess.PIPE)\n"
                    "print(rank.stderr.decode(), end='')\n");
    const outcome result =
        run(wrapped("for r in 0 1 2; do PMI_RANK=$r PMI_SIZE=3 ./orted daemon > $r; done;"
                    "(cat 0; head -2 1 | head -c -5; cat 2; tail -n +3 1) >&2"),
            {"UCS_HOLD_TIMEOUT=0"});

    EXPECT_THAT(find_all(result.err, "\\[[^ ]+:[0-9]+ rank ([0-9]+)\\]"),
                AllOf(Not(IsEmpty()), testing::Each("0")))
        << result;
    EXPECT_THAT(result.err, Not(HasSubstr("{ucs-debug")));
}

TEST_F(wrapper, a_launcher_that_reads_in_blocks_gets_whole_lines)
{
    build("faults/null_write.c");
    write("launcher", R"(import os, subprocess, time
rank = subprocess.Popen("./case", stderr=subprocess.PIPE)
while block := os.read(rank.stderr.fileno(), 4096):
    print(len(block), block.endswith(b"\n"))
    time.sleep(0.02)
)");
    const outcome result = run({"python3", "launcher"},
                               {preload, "PMI_RANK=0", "PMI_SIZE=2", "UCS_REPORT_DETAIL=full"});

    EXPECT_THAT(find_all(result.out, "[A-Za-z]+$"), AllOf(Not(IsEmpty()), testing::Each("True")))
        << result;
}

TEST_F(wrapper, a_crash_under_timeout_is_one_crash)
{
    build("faults/null_write.c");
    const outcome result = run({command, "run", "timeout", "100", "./case"});

    EXPECT_EQ(128 + SIGSEGV, result.exit_code);
    EXPECT_EQ(1U, count_reports(result.err)) << result;
    EXPECT_THAT(result.err, Has("^ucs-debug: .* crashed in store_value"));
}

TEST_F(wrapper, forwards_signals)
{
    for (int signo : {SIGTERM, SIGINT, SIGHUP, SIGUSR1}) {
        process job(in_directory(wrapped("trap 'exit 42' " + std::to_string(signo) +
                                         "; echo ready; while :; do sleep 0.01; done")));

        job.await("ready");
        kill(job.pid(), signo);
        EXPECT_EQ(42, job.finish().exit_code) << signo;
    }
}

TEST_F(wrapper, leaves_the_job_its_terminal_and_one_ctrl_c)
{
    launch how = in_directory(
        wrapped("trap 'echo interrupted' INT; test -t 0 && test -t 1 && test -t 2 && echo ready;"
                "until read -r line; do :; done; echo got $line"));
    how.on_terminal = true;
    process job(how);

    job.await("ready\r\n");
    job.send("\003");
    job.await("interrupted");
    job.send("end\n");
    const outcome result = job.finish();
    EXPECT_EQ(1U, find_all(result.out, "interrupted").size());
    EXPECT_THAT(result.out, HasSubstr("got end\r\n"));
}

TEST_F(wrapper, does_not_wait_for_what_the_job_leaves_in_the_background)
{
    shell("mkfifo gate");
    write("job", "(cat gate; echo late) &");
    EXPECT_EQ("returned\nlate\n",
              shell(std::string(command) + " run sh job; echo returned; : > gate"));
}

TEST_F(wrapper, keeps_the_users_preload)
{
    EXPECT_THAT(run(wrapped("echo $LD_PRELOAD"), {"LD_PRELOAD=libm.so.6"}).out,
                Has("^libm.so.6:/.*/libucs-debug.so$"));
}

TEST_F(wrapper, reports_a_crash_without_a_trace_of_its_own_marks)
{
    build("faults/null_write.c");
    const outcome result = run(wrapped("./case; ./case 2>log; exec ./case"));

    EXPECT_EQ(128 + SIGSEGV, result.exit_code);
    EXPECT_EQ(2U, find_all(result.err, "Caught signal 11 .*0x0\\)$").size()) << result;
    EXPECT_THAT(result.err, Has("^ucs-debug: rank 0 on .* crashed in "));
    EXPECT_THAT(read_file(path("log")), Has("Caught signal 11 .*0x0\\)$"));
}

TEST_F(wrapper, a_rank_that_cannot_wait_sends_its_record)
{
    build("faults/null_write.c");
    for (const char *script : {"./case", "./case 2>&1 | sed 's/Probable cause/?/' >&2; exit 1"}) {
        const outcome result = run({command, "run", "--hold-timeout", "0", "sh", "-c", script});

        EXPECT_THAT(result.err, Has("^ucs-debug: .* crashed in store_value .*null pointer"))
            << result;
        EXPECT_THAT(result.err, Not(Has("\\{ucs-debug|Record")));
    }
}

TEST_F(wrapper, a_rank_of_another_release_is_not_misread)
{
    for (const std::string facts : {"E 0 1 1 a 0 9f2c null-pointer", "R999 0 1 4 97 0 7 odd"}) {
        const outcome result =
            run(wrapped("say() { echo \"[n1:7 rank 0] $1 {ucs-debug:$UCS_RUN_TOKEN:$2}\" >&2; };"
                        "say 'Caught signal 11' F; say 'End of report' '" +
                        facts + "'; exit 1"));

        EXPECT_EQ(1U,
                  find_all(result.err, "rank 0 on n1 has the library of another release").size());
        EXPECT_THAT(result.err, AllOf(Has("Caught signal 11$"), Has("rank 0 on n1 crashed"),
                                      Not(Has("null|odd|\\{ucs-debug"))));
    }
}

TEST_F(wrapper, hides_the_network_errors_that_follow_a_crash_but_no_line_of_the_job)
{
    REQUIRE("ucx_info");
    build("api/ucx_user.c");
    const std::string lose = "./case local \"3:ep 0x1: error 'X' on tcp/eth0 will not be handled "
                             "since no error callback is installed\"";
    const outcome result =
        run(wrapped("PMI_RANK=1 " + lose + "; PMI_RANK=2 ./case local segv; PMI_RANK=3 " + lose +
                    "; echo '[x:1 rank 3] Network error: mine {ucs-debug:0:N}' >&2"));

    EXPECT_THAT(find_all(result.err, "(rank [0-9]\\] (Network|Caught))"),
                ElementsAre("rank 1] Network", "rank 2] Caught", "rank 3] Network"));
    EXPECT_EQ(1U, find_all(result.err, "rank 3\\]").size()) << result;
    EXPECT_THAT(result.err, AllOf(HasSubstr("mine {ucs-debug:0:N}\n"),
                                  Has("not shown: 1 more rank .* rank 2\\]")));
}

TEST_F(wrapper, lets_a_program_built_with_address_sanitizer_run)
{
    write(
        "threads.c",
        "#include <pthread.h>\n#include <stdio.h>\n"
        "#ifdef OWN\nconst char *__asan_default_options(void) { return \"verbosity=0\"; }\n#endif\n"
        "static void *work(void *text) { puts(text); return 0; }\n"
        "int main(void) { for (int i = 0; i < 40; i++) { pthread_t t; pthread_create(&t, 0, work, "
        "\"hi\");"
        " pthread_join(t, 0); } return 3; }\n");
    REQUIRE("clang");
    shell("gcc -fsanitize=address threads.c -o gcc; gcc -DOWN -fsanitize=address threads.c -o own;"
          "clang -fsanitize=address threads.c -o clang");

    for (const outcome &result :
         {run({"./gcc"}, {preload}), run({command, "run", "./gcc"}), run({command, "run", "./own"}),
          run({command, "run", "./clang"})}) {
        EXPECT_EQ(3, result.exit_code) << result;
        EXPECT_EQ(40U, find_all(result.out, "^hi$").size());
        EXPECT_EQ("", result.err);
    }
}

} // namespace
