// Input past the limits of docs/limits.md is refused by name, and without the memory to hold it.
#include "support/fixture.h"

#include <elf.h>
#include <sys/procfs.h>

namespace
{

class limits : public fixture
{
protected:
    outcome capped(const std::string &arguments) const
    {
        return run({"sh", "-c", std::string("ulimit -v 400000; ") + command + " " + arguments});
    }

    // @a item is repeated with each number in place of its #.
    static std::string list_of(const std::string &item, int count)
    {
        const size_t mark = item.find('#');
        std::string list = "[";

        for (int i = 0; i < count; i++) {
            list += (i > 0 ? "," : "") + item.substr(0, mark) +
                    (mark != std::string::npos ? std::to_string(i) + item.substr(mark + 1) : "");
        }
        return list + "]";
    }

    static std::string record(const std::string &size, const std::string &frames,
                              const std::string &more = "")
    {
        return R"({"format": 1, "size": )" + size + R"(, "groups": [{"ranks": "0", "frames": )" +
               frames + "}]" + more + "}";
    }
};

TEST_F(limits, a_record_past_one_is_skipped_and_the_rest_still_merge)
{
    const std::string frame = R"([{"function": "main"}])";
    const std::string notes = list_of(R"({"text": "#", "ranks": "0-16777215"})", 9);

    write("in/good.json", record("1", frame));
    write("in/ranks.json", record("16777217", frame));
    write("in/frames.json", record("1", list_of("{}", 16385)));
    write("in/mentions.json", record("1", frame, R"(, "notes": )" + notes));
    write("in/nested.json", std::string(1000000, '['));
    shell("truncate -s 257M in/bytes.json; yes {}, | head -c 40M >in/values.json");
    const outcome result = capped("report in");

    EXPECT_EQ(0, result.exit_code) << result;
    EXPECT_THAT(result.out, HasSubstr("main"));
    for (const char *refusal :
         {"ranks.json: .*the limit is 16777216", "frames.json: .*over 16384",
          "mentions.json: .*over 134 million", "nested.json: .*depth",
          "bytes.json: .*limit of 256 MB", "values.json: .*limit of 16 million"}) {
        EXPECT_THAT(result.err, Has(refusal));
    }
}

// With a search through a list for each, these would take longer than any test may.
TEST_F(limits, very_many_modules_and_builds_still_merge)
{
    write("job.json",
          record("2", "[]",
                 R"(, "modules": )" +
                     list_of(R"({"path": "/lib.so", "ranks": "1", "build_id": "#"})", 300000)));
    EXPECT_EQ(0, capped("report job.json").exit_code);
}

TEST_F(limits, a_job_too_large_for_the_memory_says_so)
{
    write("job.json", record("16777216", "[]"));
    const outcome result = capped("report job.json");

    EXPECT_EQ(1, result.exit_code) << result;
    EXPECT_THAT(result.err, HasSubstr("out of memory"));
}

TEST_F(limits, a_core_with_too_many_threads_is_refused)
{
    struct {
        Elf64_Nhdr header = {sizeof("CORE"), sizeof(elf_prstatus), NT_PRSTATUS};
        char name[8] = "CORE";
        char status[sizeof(elf_prstatus)] = {};
    } note;
    const size_t count = 32769;
    Elf64_Ehdr header{};
    Elf64_Phdr notes{PT_NOTE, 0, sizeof(header) + sizeof(notes), 0, 0, count * sizeof(note), 0, 4};

    memcpy(header.e_ident, ELFMAG "\2\1\1", SELFMAG + 3);
    header.e_type = ET_CORE;
    header.e_machine = EM_X86_64;
    header.e_version = EV_CURRENT;
    header.e_phoff = sizeof(header);
    header.e_phentsize = sizeof(notes);
    header.e_phnum = 1;

    std::string core(reinterpret_cast<char *>(&header), sizeof(header));
    core.append(reinterpret_cast<char *>(&notes), sizeof(notes));
    for (size_t i = 0; i < count; i++) {
        core.append(reinterpret_cast<char *>(&note), sizeof(note));
    }
    write("core", core);
    EXPECT_THAT(capped("stacks --core core").err,
                HasSubstr("more threads than the limit of 32768"));
}

TEST_F(limits, a_crash_with_too_many_threads_says_which_are_left_out)
{
    build("many_threads.c");
    const outcome result = run({"./case", "4100"}, {preload, "UCS_REPORT_DETAIL=full"});

    if (result.exit_code == EXIT_FAILURE) {
        GTEST_SKIP() << "this user may not have 4,100 threads";
    }
    EXPECT_EQ(SIGILL, result.signal);
    EXPECT_THAT(frames_in(result.err), Contains(marked("many_threads.c", "main")));
    EXPECT_THAT(find_all(result.err, "Only the first .*"),
                ElementsAre("Only the first 4096 other threads are shown"));
}

TEST_F(limits, lookup_cuts_no_name_and_keeps_no_endless_word)
{
    const std::string name(5000, 'f');

    write("a.c", "void " + name + "(void) {}\n");
    shell("gcc -g -shared a.c -o case; mkfifo in");
    const outcome result = capped("lookup -e case <in & { head -c 450M /dev/zero; echo; "
                                  "nm case | grep -o '^.* T fff' | cut -d' ' -f1; } >in; wait");

    EXPECT_THAT(result.err, Has("^ucs-debug: line 1: '\\?+' is not an address"));
    EXPECT_THAT(result.out, HasSubstr(" " + name + "  "));
}

} // namespace
