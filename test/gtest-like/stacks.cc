// Live processes and core files, through `ucs-debug stacks` and the remote API.
#include "support/fixture.h"

#include <ucs-debug/unwind.h>

#include <memory>
#include <set>
#include <unistd.h>

namespace
{

constexpr const char *victim = "waiter.c";

class stacks : public fixture
{
protected:
    void start(const std::string &flags = "", const strings &environment = {})
    {
        build(victim, flags);
        m_waiter = std::make_unique<process>(
            in_directory({"sh", "-c", "ulimit -c $(ulimit -H -c); exec ./case"}, environment));
        m_pid = m_waiter->await("ready ([0-9]+)\n");
        ASSERT_TRUE(is_asleep());
    }

    bool is_asleep() const
    {
        return eventually([&] { return thread_states(m_waiter->pid()) == "SSSS"; });
    }

    void expect_unharmed()
    {
        m_waiter->send("still here");
        const outcome result = m_waiter->finish();
        EXPECT_THAT(result.out, HasSubstr("still here"));
        EXPECT_EQ(3, result.exit_code);
    }

    // Crash it, and return false if the kernel does not put a core where we can find it.
    bool dump_core()
    {
        m_waiter->send("!");
        EXPECT_EQ(SIGSEGV, m_waiter->finish().signal);
        return run({"sh", "-c", "test -f core || mv core.* core"}).exit_code == 0;
    }

    // The address of every machine frame of every distinct stack, by us and by eu-stack.
    void expect_agreement(const strings &ours, const strings &theirs)
    {
        write("ours.json", run(strings{command, "stacks", "--format", "json"} + ours).out);
        const strings found = find_all(
            query("ours.json",
                  "'\\n'.join(' '.join(f['address'] for f in s['frames'] if not f['inlined'])"
                  " for s in job['processes'][0]['stacks'])"),
            "^.+$");
        std::set<std::string> expected;

        for (const auto &thread :
             find_all(run(strings{"eu-stack", "-q"} + theirs).out, "^TID [0-9]+:\n((#.*\n)+)")) {
            std::string addresses;
            for (const auto &address : find_all(thread, "0x0*([0-9a-f]+)")) {
                addresses += (addresses.empty() ? "0x" : " 0x") + address;
            }
            expected.insert(addresses);
        }
        EXPECT_EQ(3U, expected.size());
        EXPECT_THAT(found, testing::UnorderedElementsAreArray(expected));
    }

    std::unique_ptr<process> m_waiter;
    std::string m_pid;
};

#define DUMP_CORE_OR_SKIP()                                                                        \
    if (!dump_core())                                                                              \
    GTEST_SKIP() << "kernel.core_pattern or the core limit keeps cores from this directory"

TEST_F(stacks, shows_and_groups_the_threads_of_a_process_that_never_loaded_us)
{
    start();
    const outcome result = run({command, "stacks", m_pid});

    EXPECT_EQ(0, result.exit_code);
    EXPECT_EQ("", result.err);
    EXPECT_THAT(frames_in(result.out),
                IsSupersetOf({marked(victim, "echo_input"), marked(victim, "main"),
                              marked(victim, "progress")}));
    EXPECT_THAT(frames_in(result.out), Contains(marked(victim, "worker")).Times(1));
    EXPECT_THAT(result.out, Has("^2 threads \\([0-9]+, [0-9]+\\):$"));
    expect_unharmed();
}

TEST_F(stacks, walks_a_static_stripped_program_without_tables)
{
    start("-O2 -static -fno-asynchronous-unwind-tables -Wl,--no-eh-frame-hdr -s");
    write("out.json", run({command, "stacks", "--format=JSON", m_pid}).out);

    EXPECT_EQ(
        "True ['context', 'cfi', 'analysis', 'analysis', 'cfi', 'cfi']",
        query("out.json",
              "job['groups'][0]['complete'], [f['method'] for f in job['groups'][0]['frames']]"));
}

TEST_F(stacks, merges_processes_by_rank_and_goes_on_after_a_missing_one)
{
    start("", {"PMI_RANK=2"});
    process second(in_directory({"./case"}, {"PMI_RANK=3"}));
    second.await("ready");
    ASSERT_TRUE(eventually([&] { return thread_states(second.pid()) == "SSSS"; }));
    const outcome result = run(
        {command, "stacks", "--format", "json", m_pid, "2147483647", std::to_string(second.pid())});

    write("out.json", result.out);
    EXPECT_EQ("['2-3'] none",
              query("out.json", "[g['ranks'] for g in job['groups']], job['verdict']['kind']"));
    EXPECT_EQ(1, result.exit_code);
    EXPECT_THAT(result.err,
                Has("cannot attach to pid 2147483647\n  cause: no such process\n  try: "));
}

TEST_F(stacks, leaves_a_stopped_process_stopped)
{
    start();
    kill(m_waiter->pid(), SIGSTOP);
    ASSERT_TRUE(eventually([&] { return thread_states(m_waiter->pid()) == "TTTT"; }));

    EXPECT_THAT(frames_in(run({command, "stacks", m_pid}).out), Contains(marked(victim, "main")));
    EXPECT_TRUE(eventually([&] { return thread_states(m_waiter->pid()) == "TTTT"; }));
    kill(m_waiter->pid(), SIGCONT);
    expect_unharmed();
}

TEST_F(stacks, shows_a_thread_that_cannot_be_stopped)
{
    build("unwind/vforker.c");
    process sleeper(in_directory({"./case"}));
    sleeper.await("ready");
    ASSERT_TRUE(eventually([&] { return thread_states(sleeper.pid()) == "D"; }));

    EXPECT_THAT(run({command, "stacks", std::to_string(sleeper.pid())}).out, Has("#0 .*vfork"));
    EXPECT_EQ(0, sleeper.finish().exit_code);
}

TEST_F(stacks, each_frame_of_a_capture_has_its_own_registers)
{
    EXPECT_EQ("111\nomitted\n222\n", run({BUILD_DIR "/bin/frame_registers"}).out);
}

TEST_F(stacks, names_another_tracer_and_a_killed_tracer_leaves_nothing_stopped)
{
    start();
    build("unwind/holder.c", "-o holder" + client_of("ucs-debug-unwind"));
    {
        process holder(in_directory({"./holder", m_pid}));
        holder.await("holding 4");
        EXPECT_EQ("tttt", thread_states(m_waiter->pid()));
        EXPECT_THAT(
            run({command, "stacks", m_pid}).err,
            HasSubstr("already traced by pid " + std::to_string(holder.pid()) + " (holder)"));
    }
    EXPECT_TRUE(is_asleep());
    expect_unharmed();
}

TEST_F(stacks, explains_that_a_process_is_another_users)
{
    start();
    shell("cp " + std::string(command) + " .; chmod 755 .");
    const outcome result = geteuid() == 0
                               ? run({"setpriv", "--reuid=65534", "./ucs-debug", "stacks", m_pid})
                               : run({command, "stacks", "1"});

    EXPECT_EQ(1, result.exit_code);
    EXPECT_THAT(result.err, AllOf(HasSubstr("belongs to another user (uid 0)"),
                                  HasSubstr("try:   run this command as")));
}

TEST_F(stacks, agrees_with_eu_stack_live_and_from_both_kinds_of_core)
{
    REQUIRE("eu-stack", "gcore");
    for (const char *flags : {"-O0", "-O2"}) {
        start(flags);
        expect_agreement({m_pid}, {"-p", m_pid});
        ASSERT_TRUE(is_asleep());
        shell("rm -f core; gcore -o snapshot " + m_pid);
        expect_agreement({"--core", "snapshot." + m_pid},
                         {"--core", "snapshot." + m_pid, "-e", "case"});
        ASSERT_TRUE(is_asleep());
        DUMP_CORE_OR_SKIP();
        expect_agreement({"--core", "core", "case"}, {"--core", "core", "-e", "case"});
    }
}

TEST_F(stacks, a_core_made_under_our_handler_has_the_original_fault)
{
    start("", {preload});
    DUMP_CORE_OR_SKIP();
    shell("mv case moved");
    const outcome result = run({command, "stacks", "--core", "core", "moved"});

    EXPECT_THAT(result.out, HasSubstr("address not mapped to object at address 0x0"));
    EXPECT_EQ(marked(victim, "crash", "echo_input"), frames_in(result.out).at(0)) << result;
    EXPECT_THAT(frames_in(result.out), Contains(marked(victim, "worker")));
    EXPECT_THAT(result.out, Not(HasSubstr("park")));
}

TEST_F(stacks, an_executable_of_another_build_is_named_and_never_used)
{
    start();
    DUMP_CORE_OR_SKIP();
    build(victim, "-Decho_input=impostor");

    for (const outcome &result : {run({command, "stacks", "--core", "core"}),
                                  run({command, "stacks", "--core", "core", "case"})}) {
        EXPECT_THAT(result.err,
                    Has("case is not the executable that made this core.*build-id differs"));
        EXPECT_THAT(result.out, AllOf(Has("#0 \\?\\? .*/case\\+0x"), Not(Has("impostor|waiter.c"))))
            << result;
    }
}

TEST_F(stacks, a_truncated_core_gives_what_it_holds)
{
    start();
    DUMP_CORE_OR_SKIP();
    shell("head -c $(($(wc -c < core) / 2)) core > half; head -c 300 core > stub; : > empty");
    const outcome half = run({command, "stacks", "--core", "half"});

    EXPECT_THAT(half.err, HasSubstr("half is truncated"));
    EXPECT_EQ(marked(victim, "crash", "echo_input"), frames_in(half.out).at(0)) << half;
    EXPECT_THAT(half.out, HasSubstr("the stack is unreadable"));
    for (const auto &[file, reason] : {std::pair{"stub", "truncated"},
                                       {"empty", "it is empty"},
                                       {"case", "not a core file"},
                                       {"none", "No such file"}}) {
        const outcome result = run({command, "stacks", "--core", file});
        EXPECT_EQ(1, result.exit_code);
        EXPECT_THAT(result.err, HasSubstr(reason));
    }
}

TEST_F(stacks, a_program_written_for_libunwind_walks_through_our_accessors)
{
    start();
    build("unwind/libunwind_client.c",
          "-o client -lunwind-generic" + client_of("ucs-debug-unwind"));

    EXPECT_THAT(shell("./client " + m_pid),
                Has("read\necho_input\nmain\n.*\n__libc_start_main\n_start$"));
    expect_unharmed();
}

TEST_F(stacks, the_remote_api_reads_registers_memory_and_files)
{
    start();
    ucsd_remote_t *remote = nullptr;
    ucsd_module_info_t module;
    uint64_t ip = 0;
    uint64_t first_argument = 1;
    uint8_t bytes[16];
    int fd = -1;

    EXPECT_EQ(UCS_ERR_NO_ELEM, ucsd_remote_attach(m_waiter->pid(), getpid(), &remote));
    ASSERT_EQ(UCS_OK, ucsd_remote_attach(m_waiter->pid(), UCSD_ALL_THREADS, &remote));
    ucsd_thread_t *thread = ucsd_remote_thread(remote, 0);
    ucsd_space_t *space = ucsd_remote_space(remote);

    EXPECT_EQ(m_waiter->pid(), ucsd_thread_id(thread));
    EXPECT_EQ(nullptr, ucsd_remote_thread(remote, 4));
    EXPECT_EQ(UCS_OK, ucsd_thread_register(thread, UCSD_X86_64_RDI, &first_argument));
    EXPECT_EQ(0U, first_argument) << "it waits in read(0, ...)";
    EXPECT_EQ(UCS_OK, ucsd_thread_fp_register(thread, UCSD_X86_64_XMM0 + 15, bytes));
    EXPECT_EQ(UCS_ERR_INVALID_PARAM, ucsd_thread_fp_register(thread, UCSD_X86_64_RAX, bytes));
    EXPECT_EQ(UCS_OK, ucsd_thread_register(thread, UCSD_X86_64_RIP, &ip));
    EXPECT_EQ(UCS_OK, ucsd_space_read(space, ip - 2, bytes, 2));
    EXPECT_EQ(0, memcmp(bytes, "\x0f\x05", 2)) << "the syscall instruction";
    EXPECT_EQ(UCS_ERR_INVALID_ADDR, ucsd_space_read(space, 8, bytes, 1));

    ucsd_cursor_t cursor;
    int frames = 1;
    ASSERT_EQ(UCS_OK, ucsd_cursor_init_thread(&cursor, thread));
    while (ucsd_cursor_step(&cursor) == UCSD_STEP_OK) {
        frames++;
    }
    EXPECT_GE(frames, 6);

    ucsd_remote_resume(remote);
    ASSERT_EQ(UCS_OK, ucsd_module_find(space, ip, &module));
    EXPECT_THAT(module.path, HasSubstr("libc"));
    EXPECT_EQ(UCS_OK, ucsd_module_open(space, module.id, &fd));
    close(fd);
    ucsd_remote_destroy(remote);
    expect_unharmed();
}

} // namespace
