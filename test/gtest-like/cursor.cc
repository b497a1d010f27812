// The public unwinder, in this process.
#include "support/fixture.h"

#include <ucs-debug/unwind.h>

#include <dlfcn.h>
#include <execinfo.h>
#include <random>
#include <sys/mman.h>
#include <thread>
#include <ucontext.h>

namespace
{

using addresses = std::vector<uint64_t>;

#ifdef __aarch64__
constexpr size_t context_in_signal_frame = sizeof(siginfo_t);

auto &general_registers(ucontext_t &context)
{
    return context.uc_mcontext.regs;
}

void set_place(ucontext_t &context, uint64_t ip, uint64_t sp)
{
    context.uc_mcontext.pc = ip;
    context.uc_mcontext.sp = sp;
}
#else
constexpr size_t context_in_signal_frame = 0;

auto &general_registers(ucontext_t &context)
{
    return context.uc_mcontext.gregs;
}

void set_place(ucontext_t &context, uint64_t ip, uint64_t sp)
{
    context.uc_mcontext.gregs[REG_RIP] = static_cast<greg_t>(ip);
    context.uc_mcontext.gregs[REG_RSP] = static_cast<greg_t>(sp);
}
#endif

// The code that a signal handler returns to.
uint64_t signal_return()
{
    static volatile uint64_t address;

    signal(SIGUSR2, [](int) { address = reinterpret_cast<uint64_t>(__builtin_return_address(0)); });
    raise(SIGUSR2);
    signal(SIGUSR2, SIG_DFL);
    return address;
}

addresses walk(ucsd_cursor_t cursor, ucsd_step_t *end = nullptr)
{
    addresses ips;
    ucsd_step_t step;

    do {
        ips.push_back(ucsd_cursor_ip(&cursor));
    } while ((step = ucsd_cursor_step(&cursor)) > 0);
    if (end != nullptr) {
        *end = step;
    }
    return ips;
}

__attribute__((noinline)) void expect_same_as_backtrace(int /* signo */)
{
    void *frames[256];
    ucsd_cursor_t cursor;
    ucsd_step_t end;

    ucsd_cursor_init_here(&cursor);
    const addresses ours = walk(cursor, &end);
    const int count = backtrace(frames, 256);

    EXPECT_EQ(UCSD_STEP_END, end);
    EXPECT_EQ(addresses(reinterpret_cast<uint64_t *>(frames) + 1,
                        reinterpret_cast<uint64_t *>(frames) + count),
              addresses(ours.begin() + 1, ours.end()));
}

TEST(cursor, agrees_with_glibc_in_threads_and_across_a_signal_frame)
{
    std::vector<std::thread> threads(4);

    signal(SIGUSR2, expect_same_as_backtrace);
    for (auto &thread : threads) {
        thread = std::thread([] {
            for (int i = 0; i < 200; i++) {
                expect_same_as_backtrace(0);
                raise(SIGUSR2);
            }
        });
    }
    for (auto &thread : threads) {
        thread.join();
    }
    signal(SIGUSR2, SIG_DFL);
    expect_same_as_backtrace(0);
}

TEST(cursor, tells_where_a_frame_is_and_how_it_was_found)
{
    ucsd_cursor_t cursor;
    ucsd_module_info_t module;
    ucsd_function_info_t raw;
    ucsd_function_info_t normalized;
    uint64_t value = 0;
    char name[8];

    errno = EDOM;
    ucsd_cursor_init_here(&cursor);
    const ucsd_normalized_ip_t ip = ucsd_cursor_normalized_ip(&cursor);
    ASSERT_EQ(UCS_OK, ucsd_module_get(ucsd_space_self(), ip.module_id, &module));
    EXPECT_EQ(ucsd_cursor_ip(&cursor), module.bias + ip.offset);
    ASSERT_EQ(UCS_OK, ucsd_function_find(ucsd_space_self(), ucsd_cursor_ip(&cursor), &raw));
    ASSERT_EQ(UCS_OK, ucsd_function_find_normalized(ucsd_space_self(), ip, &normalized));
    EXPECT_EQ(raw.end, module.bias + normalized.end);
    EXPECT_EQ(UCSD_FUNCTION_SYMBOL | UCSD_FUNCTION_CFI, static_cast<int>(raw.flags));
    EXPECT_EQ(UCS_ERR_BUFFER_TOO_SMALL,
              ucsd_function_name(ucsd_space_self(), raw.start + 1, name, sizeof(name), &value));
    EXPECT_EQ(1U, value);

    ASSERT_EQ(UCSD_STEP_OK, ucsd_cursor_step(&cursor));
    EXPECT_EQ(EDOM, errno);
    EXPECT_STREQ("cfi", ucsd_method_name(ucsd_cursor_method(&cursor)));
    EXPECT_TRUE(ucsd_cursor_is_return_address(&cursor));
    EXPECT_EQ(reinterpret_cast<uint64_t>(__builtin_return_address(0)), ucsd_cursor_ip(&cursor));
    EXPECT_EQ(reinterpret_cast<uint64_t>(__builtin_frame_address(0)) + 8,
              ucsd_cursor_return_address_location(&cursor));
    EXPECT_EQ(UCS_ERR_NO_ELEM, ucsd_cursor_register(&cursor, 0, &value)) << "a scratch register";
}

TEST(cursor, never_faults_and_always_ends_on_random_stacks_and_registers)
{
    const size_t size = std::max(8192, getpagesize());
    const size_t words = size / sizeof(uint64_t);
    std::mt19937_64 random(20261225);
    ucsd_module_info_t libc;
    ucontext_t context;
    ucsd_cursor_t cursor;
    size_t longest = 0;

    auto *pages =
        static_cast<char *>(mmap(nullptr, 3 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    auto *stack = reinterpret_cast<uint64_t *>(pages + size);
    ASSERT_EQ(0, mprotect(stack, size, PROT_READ | PROT_WRITE));
    ASSERT_EQ(UCS_OK,
              ucsd_module_find(ucsd_space_self(), reinterpret_cast<uint64_t>(&backtrace), &libc));

    // Pure noise ends a walk at once, so most words are things that could pass for real.
    ucsd_cursor_init_here(&cursor);
    addresses returns = walk(cursor);
    returns.push_back(signal_return());
    const auto any_word = [&]() -> uint64_t {
        const uint64_t choices[] = {random(),
                                    random() % 64,
                                    returns[random() % returns.size()],
                                    returns[random() % returns.size()],
                                    libc.start + random() % (libc.end - libc.start),
                                    reinterpret_cast<uint64_t>(pages) + random() % (3 * size),
                                    reinterpret_cast<uint64_t>(stack + random() % words),
                                    reinterpret_cast<uint64_t>(&context)};
        return choices[random() % std::size(choices)];
    };

    for (int round = 0; round < 150; round++) {
        size_t steps = 0;

        std::generate(stack, stack + words, any_word);
        std::generate(std::begin(general_registers(context)), std::end(general_registers(context)),
                      any_word);
        const uint64_t sp =
            round % 4 != 0 ? reinterpret_cast<uint64_t>(stack + random() % words) : any_word();
        set_place(context, any_word(), sp);
        for (ucsd_cursor_init_context(&cursor, &context); ucsd_cursor_step(&cursor) > 0;) {
            ASSERT_LT(++steps, 64 * words) << "round " << round;
        }
        longest = std::max(longest, steps);
    }
    EXPECT_GT(longest, 5U) << "the stacks must be plausible enough to be walked at all";
    munmap(pages, 3 * size);
}

TEST(cursor, ends_on_a_signal_frame_that_points_at_itself)
{
    ucontext_t context{};
    ucsd_cursor_t cursor;
    ucsd_step_t end;

    set_place(context, signal_return(),
              reinterpret_cast<uint64_t>(&context) - context_in_signal_frame);
    ucsd_cursor_init_context(&cursor, &context);
    EXPECT_THAT(walk(cursor), testing::SizeIs(AllOf(testing::Gt(2U), testing::Lt(200U))));

    set_place(context, signal_return(), 8);
    ucsd_cursor_init_context(&cursor, &context);
    walk(cursor, &end);
    EXPECT_EQ(UCSD_STEP_ERROR, end);
}

using modules = fixture;

TEST_F(modules, lookups_survive_a_library_that_another_thread_unloads)
{
    build("api/plugin.c", "-O2 -shared -fPIC -DFRAME=256 -o libplugin.so");
    build("unwind/unloading.c", "-ldl" + client_of("ucs-debug-unwind"));

    EXPECT_THAT(shell("./case"), HasSubstr("survived"));
}

// The rest needs the analysis of machine code.
#ifdef __x86_64__

int expect_whole_stack()
{
    ucsd_cursor_t cursor;

    ucsd_cursor_init_here(&cursor);
    EXPECT_EQ(UCSD_STEP_OK, ucsd_cursor_step(&cursor));
    const uint32_t plugin = ucsd_cursor_normalized_ip(&cursor).module_id;
    EXPECT_EQ(UCSD_STEP_OK, ucsd_cursor_step(&cursor));
    EXPECT_EQ(UCSD_METHOD_ANALYSIS, ucsd_cursor_method(&cursor));
    return static_cast<int>(plugin);
}

TEST_F(modules, a_library_that_takes_anothers_address_does_not_get_its_recipes)
{
    for (const std::string build_id : {"sha1", "none"}) {
        std::vector<int> ids;
        addresses places;

        for (const std::string frame : {"256", "512"}) {
            const std::string name =
                std::string("lib").append(build_id).append(frame).append(".so");
            build(
                "api/plugin.c",
                std::string("-O2 -s -shared -fPIC -fno-asynchronous-unwind-tables -Wl,--build-id=")
                    .append(build_id)
                    .append(" -DFRAME=")
                    .append(frame)
                    .append(" -o ")
                    .append(name));
        }
        for (const std::string frame : {"256", "512"}) {
            void *plugin = dlopen(
                path(std::string("lib").append(build_id).append(frame).append(".so")).c_str(),
                RTLD_NOW);
            auto entry = *static_cast<int (**)(int (*)())>(dlsym(plugin, "entry"));
            ucsd_function_info_t function;

            places.push_back(reinterpret_cast<uint64_t>(entry));
            ids.push_back(entry(expect_whole_stack));
            ASSERT_EQ(UCS_OK, ucsd_function_find(ucsd_space_self(), places.back() + 9, &function));
            EXPECT_EQ(places.back(), function.start);
            dlclose(plugin);
            EXPECT_EQ(UCS_ERR_NO_ELEM,
                      ucsd_function_find(ucsd_space_self(), places.back(), &function));
        }
        EXPECT_NE(ids[0], ids[1]);
    }
}

TEST_F(modules, bounds_in_stripped_code_without_tables_are_those_of_the_symbols)
{
    for (const std::string compiler : {"gcc", "clang"}) {
        REQUIRE(compiler);
        shell(compiler +
              " -O2 -shared -fPIC -fvisibility=hidden -fno-asynchronous-unwind-tables "
              "-D_GNU_SOURCE -I" SOURCE_DIR "/src -I" SOURCE_DIR "/src/api " SOURCE_DIR
              "/src/base/*.c " SOURCE_DIR "/src/config/*.c " SOURCE_DIR
              "/src/protocol/*.c -o full.so; strip full.so -o " +
              compiler);
        void *stripped = dlopen(path(compiler).c_str(), RTLD_LAZY);
        uint64_t *bias = nullptr; // a link_map starts with it
        ASSERT_NE(nullptr, stripped) << dlerror();
        ASSERT_EQ(0, dlinfo(stripped, RTLD_DI_LINKMAP, &bias));
        std::istringstream symbols(shell("nm -S full.so | grep -E '^.{16} .{16} [tT] '"));
        std::string misses;
        std::string name;
        size_t total = 0;
        size_t right = 0;

        for (uint64_t start = 0, size = 0; symbols >> std::hex >> start >> size >> name >> name;
             total++) {
            ucsd_function_info_t found{};
            ucsd_function_find(ucsd_space_self(), *bias + start + size / 2, &found);
            bool is_right = found.start == *bias + start && found.end == found.start + size;
            right += is_right;
            misses += is_right ? "" : name + " ";
        }
        EXPECT_GT(total, 80U);
        EXPECT_GE(right * 100, total * 97) << compiler << ": " << misses;
        dlclose(stripped);
    }
}

// The intervals of a piece of machine code, as text without their addresses.
strings intervals_of(const std::string &bytes)
{
    const auto start = reinterpret_cast<uint64_t>(bytes.data());
    ucsd_interval_t intervals[16];
    strings described;
    uint32_t id = 0;
    size_t count = 0;
    char text[200];

    EXPECT_EQ(UCS_OK, ucsd_module_register(ucsd_space_self(), "generated", start,
                                           start + bytes.size(), &id));
    EXPECT_EQ(UCS_ERR_ALREADY_EXISTS,
              ucsd_module_register(ucsd_space_self(), "again", start, start + 1, &id));
    EXPECT_EQ(UCS_OK, ucsd_intervals_get(ucsd_space_self(), start, intervals, 16, &count));
    for (size_t i = 0; i < count; i++) {
        ucsd_interval_format(&intervals[i], text, sizeof(text));
        described.push_back(find_all(text, "return address (.*)").at(0));
    }
    EXPECT_EQ(UCS_OK, ucsd_module_unregister(ucsd_space_self(), id));
    EXPECT_EQ(UCS_ERR_NO_ELEM, ucsd_intervals_get(ucsd_space_self(), start, intervals, 16, &count));
    return described;
}

class intervals : public fixture
{
protected:
    strings of(const std::string &assembly)
    {
        write("a.s", assembly + "\n");
        shell("as a.s -o a.o; objcopy -O binary -j .text a.o a.bin");
        return intervals_of(read_file(path("a.bin")));
    }
};

TEST_F(intervals, standard_frame_with_alloca)
{
    EXPECT_THAT(of("push %rbp; mov %rsp,%rbp; sub %rdi,%rsp; push %rax; leave; ret"),
                ElementsAre("at rsp+0, rbp unchanged", "at rsp+8, rbp saved at rsp+0",
                            "at rbp+8 (standard frame), rbp saved at rbp+0",
                            "at rsp+0, rbp unchanged"));
}

TEST_F(intervals, shrink_wrapping_and_a_tail_call)
{
    EXPECT_THAT(
        of("test %edi,%edi; je 1f; sub $24,%rsp; call *%rsi; add $24,%rsp; ret; 1: jmp .+4096"),
        ElementsAre("at rsp+0, rbp unchanged, tail calls", "at rsp+24, rbp unchanged, tail calls",
                    "at rsp+0, rbp unchanged, tail calls"));
}

TEST_F(intervals, a_call_that_does_not_return)
{
    EXPECT_THAT(of("test %edi,%edi; jne 1f; push %rax; call *%rsi; 1: xor %eax,%eax; ret"),
                ElementsAre("at rsp+0, rbp unchanged", "at rsp+8, rbp unchanged",
                            "at rsp+0, rbp unchanged"));
}

TEST_F(intervals, return_address_in_a_register_and_a_lost_frame_pointer)
{
    EXPECT_THAT(of("pop %rdi; syscall; push %rdi; xor %ebp,%ebp; ret"),
                ElementsAre("at rsp+0, rbp unchanged", "in rdi, rbp unchanged",
                            "at rsp+0, rbp unchanged", "at rsp+0, rbp lost"));
}

TEST_F(intervals, realignment_with_the_old_stack_pointer_in_memory)
{
    EXPECT_THAT(of("lea 8(%rsp),%r10; and $-64,%rsp; push -8(%r10); push %rbp; mov %rsp,%rbp; push "
                   "%r10; sub %rdi,%rsp;"
                   "call *%rsi; mov -8(%rbp),%r10; leave; lea -8(%r10),%rsp; ret"),
                IsSupersetOf({"at r10-8, rbp unchanged", "at [rbp-8]-8, rbp saved at rbp+0"}));
}

TEST_F(intervals, relative_to_a_frame_pointer_that_is_not_standard_or_unknown)
{
    EXPECT_THAT(of("push %rbp; push %rbx; mov %rsp,%rbp; and $-32,%rsp; xor %ebp,%ebp; ud2"),
                IsSupersetOf({"at rbp+16, rbp saved at rbp+8", "unknown, rbp lost"}));
}

#endif

} // namespace
