// Reading a process disturbs none of its system calls.
#include "support/fixture.h"

#include <ucs-debug/unwind.h>

namespace
{

// For a thread that is not stopped, the caller of a function that keeps its return address in a
// register is lost. semop() and syscall() are such functions.
#ifdef __aarch64__
constexpr int lost_per_leaf = 1;
#else
constexpr int lost_per_leaf = 0;
#endif

class reading : public fixture
{
protected:
    static void await_sleep(process &victim, size_t threads)
    {
        victim.await("ready");
        ASSERT_TRUE(
            eventually([&] { return thread_states(victim.pid()) == std::string(threads, 'S'); }));
    }

    static void expect_undisturbed(process &victim)
    {
        const outcome result = victim.finish();

        EXPECT_THAT(result.out, HasSubstr("undisturbed")) << result;
        EXPECT_EQ(0, result.exit_code) << result;
    }

    // Walk every thread through the remote API. Returns how many walks reached the outermost frame
    // without a guess, or -1 once the process is gone.
    static int read_once(pid_t pid)
    {
        ucsd_remote_t *remote = nullptr;
        int complete = 0;

        if (ucsd_remote_attach(pid, UCSD_ALL_THREADS, &remote) != UCS_OK) {
            return -1;
        }
        for (size_t i = 0; i < ucsd_remote_thread_count(remote); i++) {
            ucsd_cursor_t cursor;
            ucsd_step_t step = UCSD_STEP_ERROR;

            if (ucsd_cursor_init_thread(&cursor, ucsd_remote_thread(remote, i)) == UCS_OK) {
                while ((step = ucsd_cursor_step(&cursor)) == UCSD_STEP_OK) {
                }
            }
            complete += step == UCSD_STEP_END ? 1 : 0;
        }
        ucsd_remote_destroy(remote);
        return complete;
    }

    static void expect_every_endless_call(const std::string &report)
    {
        for (const std::string call :
             {"epoll_wait", "sigwaitinfo", "semop", "write", "writev", "recv"}) {
            if (call == "semop" && lost_per_leaf > 0) {
                EXPECT_THAT(report, Has("#0 semtimedop .*\n.* make_call .*\\(guessed"));
                continue;
            }
            EXPECT_THAT(report, Has(" endless_" + call + " .*blocked.c:[0-9]+.*\n.* make_call "));
        }
    }
};

TEST_F(reading, calls_without_a_time_out_go_on_and_their_stacks_are_whole)
{
    for (const char *flags : {"-O0", "-O2 -fno-omit-frame-pointer", "-O2"}) {
        build("unwind/blocked.c", flags);
        process victim(in_directory({"./case"}));
        await_sleep(victim, 7);

        expect_every_endless_call(run({command, "stacks", std::to_string(victim.pid())}).out);
        EXPECT_GE(read_once(victim.pid()), 6 - lost_per_leaf)
            << "only the frame of variable size needs a guess";
        expect_undisturbed(victim);
    }
}

TEST_F(reading, the_reporter_leaves_the_calls_of_other_threads_alone)
{
    build("unwind/blocked.c");
    process victim(in_directory({"./case", "dump"}, {preload, "UCS_DEBUG_SIGNO=USR2"}));
    await_sleep(victim, 7);

    expect_undisturbed(victim);
    expect_every_endless_call(victim.so_far().err);
}

TEST_F(reading, sleeping_threads_need_neither_ptrace_nor_a_signal)
{
    build("without_ptrace.c", "-o without-ptrace");
    build("unwind/blocked.c");
    process victim(
        in_directory({"./without-ptrace", "./case", "dump"}, {preload, "UCS_DEBUG_SIGNO=USR2"}));
    await_sleep(victim, 7);

    expect_every_endless_call(
        run({"./without-ptrace", command, "stacks", std::to_string(victim.pid())}).out);
    expect_undisturbed(victim);
    expect_every_endless_call(victim.so_far().err);
}

TEST_F(reading, libunwind_gets_the_frame_pointer_of_a_thread_that_was_not_stopped)
{
    build("unwind/libunwind_client.c",
          "-o client -lunwind-generic" + client_of("ucs-debug-unwind"));
    write("sleeper.c",
          "#include <sys/epoll.h>\n#include <stdio.h>\n"
          "void serve(void) { struct epoll_event e; epoll_wait(epoll_create(1), &e, 1, -1); }\n"
          "int main(void) { fputs(\"ready\", stderr); serve(); }\n");
    shell("gcc -O0 sleeper.c -o case");
    process victim(in_directory({"./case"}));
    await_sleep(victim, 1);

    EXPECT_THAT(shell("./client " + std::to_string(victim.pid())),
                Has("epoll_wait\nserve\nmain\n.*\n__libc_start_main\n_start$"));
    EXPECT_EQ("S", thread_states(victim.pid()));
}

// A time-out that each reading started anew would never run out.
TEST_F(reading, time_outs_are_neither_cut_nor_put_off_by_constant_reading)
{
    build("unwind/blocked.c");
    process victim(in_directory({"./case", "timed"}));
    int most = 0;

    victim.await("ready");
    EXPECT_TRUE(eventually([&] {
        most = std::max(most, read_once(victim.pid()));
        return thread_states(victim.pid()).size() <= 1;
    }));
    EXPECT_EQ(11 - 2 * lost_per_leaf, most);
    expect_undisturbed(victim);
}

TEST_F(reading, a_call_that_is_met_on_its_way_still_ends_as_it_would_have)
{
    build("unwind/restless.c");
    for (const char *call :
         {"epoll_wait", "getrandom", "read", "write", "writev", "sendmsg", "recv", "recvmsg"}) {
        SCOPED_TRACE(call);
        process victim(in_directory({"./case", call}));
        int whole = 0;

        victim.await("ready");
        while (whole < 100 && read_once(victim.pid()) == 1) {
            whole++;
        }
        EXPECT_EQ(100, whole);
        expect_undisturbed(victim);
    }
}

} // namespace
