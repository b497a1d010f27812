// Freezing for a debugger, starting one, and mailing the report.
#include "support/fixture.h"

namespace
{

constexpr const char *victim = "frozen.c";
constexpr const char *freeze_only = "UCS_HANDLE_ERRORS=freeze";
using debugging = fixture;

TEST_F(debugging, freeze_stops_every_thread_until_sigint_or_sigterm)
{
    build(victim);
    for (int signo : {SIGINT, SIGTERM}) {
        process frozen(in_directory({"./case"}, {preload, freeze_only}));
        const std::string pid = std::to_string(frozen.pid());

        frozen.await("ssh -t [^ ]+ \"gdb -quiet -p " + pid + " .*\n");
        EXPECT_TRUE(eventually([&] { return thread_states(frozen.pid()) == "SS"; }))
            << "main spins unless it is stopped";
        kill(frozen.pid(), signo);

        const outcome result = frozen.finish();
        EXPECT_EQ(SIGSEGV, result.signal) << result;
        EXPECT_THAT(frames_in(result.err), IsEmpty()) << "no backtrace was asked for";
    }
}

TEST_F(debugging, gdb_lands_in_the_faulting_frame_of_the_faulting_thread)
{
    REQUIRE("gdb");
    build(victim);
    process frozen(in_directory({"./case"}, {preload, freeze_only}));

    EXPECT_THAT(shell(frozen.await("on this node: +(.*)\n") + " -batch -ex 'print residual'"),
                HasSubstr("$1 = 4711"));
    EXPECT_THAT(frames_in(run({command, "stacks", std::to_string(frozen.pid())}).out),
                Contains(marked(victim, "relax")));
}

TEST_F(debugging, freeze_ends_at_its_timeout_and_only_chosen_ranks_freeze)
{
    const strings settings = {"UCS_HANDLE_ERRORS=bt,freeze", "UCS_FREEZE_TIMEOUT=100ms",
                              "UCS_FREEZE_RANKS=0-3,8"};
    const outcome chosen = crash(victim, settings + strings{"PMI_RANK=8"});
    const outcome other = crash(victim, settings + strings{"PMI_RANK=4"});

    EXPECT_EQ(SIGSEGV, chosen.signal);
    EXPECT_THAT(chosen.err, HasSubstr("Process frozen"));
    EXPECT_EQ(SIGSEGV, other.signal);
    EXPECT_THAT(other.err, AllOf(HasSubstr("relax"), Not(HasSubstr("Process frozen"))));
}

// The kernel need not have Yama, so its setting is a file of ours. check-yama.sh has the real one.
TEST_F(debugging, nobody_is_kept_waiting_for_a_debugger_that_yama_would_refuse)
{
    if (run({"unshare", "--map-root-user", "--mount", "true"}).exit_code != 0) {
        GTEST_SKIP() << "mount namespaces are not allowed";
    }
    REQUIRE("setpriv");
    build(victim);
    const auto under_yama = [&](const std::string &scope, const std::string &rights,
                                const strings &settings) {
        write("kernel/yama/ptrace_scope", scope + "\n");
        return run(strings{"unshare", "--map-root-user", "--mount", "sh", "-c",
                           "mount --bind kernel /proc/sys/kernel && exec \"$@\"", "sh", "setpriv",
                           "--bounding-set=" + rights, "env", preload, "UCS_FREEZE_TIMEOUT=10ms"} +
                   settings + strings{"./case"});
    };

    for (const std::string action : {"freeze", "debug"}) {
        const outcome result = under_yama("2", "-all", {"UCS_HANDLE_ERRORS=" + action});

        SCOPED_TRACE(result);
        EXPECT_EQ(SIGSEGV, result.signal);
        EXPECT_THAT(result.err, AllOf(Has("\\] Not (freezing|starting).*ptrace_scope is 2"),
                                      Not(Has("frozen for|gdb -quiet"))));
        EXPECT_THAT(frames_in(result.err), Contains(marked(victim, "relax")));
    }
    EXPECT_THAT(under_yama("3", "+all", {freeze_only}).err, Has("Not freezing.*ptrace_scope is 3"));
    EXPECT_THAT(under_yama("1", "-all", {freeze_only}).err, HasSubstr("Process frozen"));
    EXPECT_THAT(under_yama("2", "+all", {freeze_only}).err, HasSubstr("Process frozen"));
    EXPECT_THAT(under_yama("2", "-all", {freeze_only, "UCS_GDB_COMMAND=sudo gdb"}).err,
                Has("on this node: +sudo gdb -p "));
}

TEST_F(debugging, enter_starts_the_debugger_on_a_terminal)
{
    REQUIRE("gdb");
    build(victim);
    launch how =
        in_directory({command, "run", "./case"},
                     {freeze_only, "TERM=dumb", "UCS_GDB_COMMAND=gdb -q -iex 'set height 0'"});
    how.on_terminal = true;
    process frozen(how);

    frozen.await("press Enter");
    frozen.send("\n");
    frozen.await("\\(gdb\\) ");
    frozen.send("print residual\n");
    frozen.await("\\$1 = 4711");
    frozen.send("detach\nquit\n");
    EXPECT_EQ(128 + SIGSEGV, frozen.finish().exit_code);
}

TEST_F(debugging, debug_runs_gdb_on_the_process_without_a_temporary_file)
{
    REQUIRE("gdb");
    shell("mkdir tmp");
    const outcome result =
        crash(victim, {"UCX_HANDLE_ERRORS=debug", "TMPDIR=" + path("tmp"),
                       "UCX_GDB_COMMAND=gdb -batch -ex 'thread apply all bt full'"});

    EXPECT_EQ(SIGSEGV, result.signal);
    EXPECT_THAT(result.out, HasSubstr("residual = 4711")) << result;
    EXPECT_EQ("", shell("ls -A tmp"));
}

TEST_F(debugging, a_debugger_that_cannot_start_is_explained_and_the_backtrace_printed)
{
    for (const std::string actions : {"debug", "bt,debug"}) {
        const outcome result =
            crash(victim, {"UCS_HANDLE_ERRORS=" + actions, "UCS_GDB_COMMAND=no-such-gdb -q"});

        EXPECT_EQ(SIGSEGV, result.signal);
        EXPECT_THAT(result.err, Has("Cannot start the debugger 'no-such-gdb -q'.*No such file"));
        EXPECT_THAT(frames_in(result.err), ElementsAre(marked(victim, "relax")));
    }
}

class mail : public fixture
{
protected:
    outcome crash_with_sendmail(const std::string &script, const strings &environment)
    {
        write("bin/sendmail", "#!/bin/sh\n" + script + "\n", true);
        outcome result =
            crash(victim, strings{"PATH=" + path("bin") + ":/usr/bin:/bin"} + environment);

        EXPECT_EQ(SIGSEGV, result.signal);
        EXPECT_THAT(frames_in(result.err), ElementsAre(marked(victim, "relax"))) << result;
        return result;
    }
};

TEST_F(mail, carries_the_report_and_no_header_can_be_injected)
{
    crash_with_sendmail("echo \"$*\" > arguments; cat > message",
                        {"UCX_ERROR_MAIL_TO=me@example.org\r\nBcc: spy@example.org",
                         "UCS_ERROR_MAIL_FOOTER=ask the\nhelp desk"});
    const std::string message = read_file(path("message"));
    const std::string headers = message.substr(0, message.find("\n\n"));

    EXPECT_EQ("-t -oi\n", read_file(path("arguments")));
    EXPECT_THAT(headers, AllOf(Has("^To: me@example.org$"), Has("^Subject: .*crashed in relax"),
                               Not(HasSubstr("spy"))));
    EXPECT_THAT(frames_in(message), ElementsAre(marked(victim, "relax")));
    EXPECT_THAT(message, testing::EndsWith("\nask the\nhelp desk\n"));
}

TEST_F(mail, a_sendmail_that_fails_or_hangs_costs_only_the_mail)
{
    const std::string to = "UCS_ERROR_MAIL_TO=me@example.org";

    EXPECT_THAT(crash_with_sendmail("exit 75", {to}).err, HasSubstr("sendmail failed"));
    EXPECT_THAT(
        crash_with_sendmail("echo $$ > pid; exec sleep 1000", {to, "UCS_REPORT_TIMEOUT=4s"}).err,
        HasSubstr("Gave up"));
    EXPECT_TRUE(
        eventually([&] { return thread_states(std::stoi(read_file(path("pid")))) != "S"; }));
}

} // namespace
