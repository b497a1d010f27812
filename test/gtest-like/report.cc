// The report of a crash, and the record that is saved with it.
#include "support/fixture.h"

#include <unistd.h>

namespace
{

constexpr const char *null_write = "faults/null_write.c";
using report = fixture;

TEST_F(report, gives_the_answer_first_and_names_the_rank_on_every_line)
{
    const outcome result = crash(null_write, {"OMPI_COMM_WORLD_RANK=4", "OMPI_COMM_WORLD_SIZE=6"});
    const strings lines = find_all(result.err, "^.+$");

    ASSERT_EQ(11U, lines.size() - find_all(result.err, "\\] Bound to").size()) << result;
    EXPECT_THAT(lines, testing::Each(Has("^\\[[^ :]+:[0-9]+ rank 4\\] ")));
    EXPECT_THAT(lines[0], Has("\\] Caught signal 11 \\(Segmentation fault: address not mapped to "
                              "object at address 0x0\\)$"));
    EXPECT_THAT(lines[1],
                Has("Probable cause: write through a null pointer: `slot` is null in `\\*slot`$"));
    EXPECT_THAT(lines[5], Has("> +10 \\|     \\*slot = 42;"));
    EXPECT_THAT(frames_in(result.err),
                ElementsAre(marked(null_write, "store_value"), marked(null_write, "fill_slot"),
                            marked(null_write, "main")));
}

TEST_F(report, takes_the_rank_from_each_launcher)
{
    build(null_write);
    for (const strings &variables : {strings{"PMI_RANK=12"},
                                     {"PMIX_RANK=12"},
                                     {"SLURM_PROCID=12"},
                                     {"SLURM_PROCID=1", "OMPI_COMM_WORLD_RANK=12"},
                                     {"PMI_RANK=junk", "SLURM_PROCID=12"}}) {
        EXPECT_THAT(run({"./case"}, strings{preload} + variables).err,
                    HasSubstr(" rank 12] Caught"))
            << variables[0];
    }
}

TEST_F(report, writes_each_line_at_once)
{
    REQUIRE("strace");
    build(null_write);
    const outcome result =
        run({"strace", "-f", "-s4096", "-etrace=write", "-olog", "-E", preload, "./case"});

    const strings writes = find_all(read_file(path("log")), "write\\(2, \"(.*)\", [0-9]+");
    EXPECT_EQ(find_all(result.err, "rank 0\\]").size(), writes.size());
    EXPECT_THAT(writes, AllOf(Not(IsEmpty()), testing::Each(Has("^\\[.*\\\\n$"))));
}

TEST_F(report, detail_sets_how_much_is_shown)
{
    const outcome brief = crash(null_write, {"UCS_REPORT_DETAIL=brief"});
    const outcome full = crash(null_write, {"UCS_REPORT_DETAIL=full"});

    EXPECT_EQ(3U, frames_in(brief.err).size());
    EXPECT_THAT(brief.err, Not(HasSubstr("*slot = 42")));
    EXPECT_THAT(full.err,
                AllOf(Has("rip 0x[0-9a-f]{16}"), HasSubstr("[stack]"), Has("_start .*\\[cfi\\]")));
}

TEST_F(report, says_when_lines_are_missing_for_lack_of_g)
{
    build(null_write, "-g0");
    const outcome result = run({"./case"}, {preload});

    EXPECT_THAT(frames_in(result.err), ElementsAre("store_value", "fill_slot", "main"));
    EXPECT_THAT(result.err, Has("No line numbers for code in .*/case .* with -g"));
}

TEST_F(report, does_not_quote_a_source_that_was_edited_after_the_build)
{
    shell("cp " + victim_path(null_write) + " a.c; gcc -g a.c -o case; touch -d '1 hour ago' case");
    const outcome result = run({"./case"}, {preload});

    EXPECT_THAT(result.err, AllOf(HasSubstr("source is newer"), Not(HasSubstr("*slot"))));
}

TEST_F(report, keeps_odd_file_names_harmless)
{
    const std::string name = "we\033[2Jird\xff \"q\".c";
    write(name, read_file(victim_path(null_write)));
    shell("gcc -g ./we*.c -o case");
    const outcome result = run({"./case"}, {preload, "UCS_REPORT_DIR=out"});

    EXPECT_THAT(result.err,
                AllOf(HasSubstr("we\\x1b[2Jird\\xff \"q\".c:10"), Not(HasSubstr("\033"))));
    EXPECT_THAT(query("out/*", "job['groups'][0]['frames'][0]['file']"),
                testing::EndsWith("we\033[2Jird\xef\xbf\xbd \"q\".c"));
}

TEST_F(report, names_the_sender_of_a_signal_and_gives_no_address)
{
    build("waiter.c");
    process waiter(in_directory({"./case"}, {preload}));
    waiter.await("ready");
    tgkill(waiter.pid(), waiter.pid(), SIGSEGV);
    waiter.await("main");
    const outcome result = waiter.finish();

    EXPECT_EQ(SIGSEGV, result.signal);
    EXPECT_THAT(result.err, AllOf(HasSubstr("sent by pid " + std::to_string(getpid())),
                                  Has("cause: the signal was sent by pid [0-9]+ \\(tests\\)"),
                                  Not(Has("address|null"))));
}

TEST_F(report, record_is_saved_whole_and_private)
{
    const outcome result = crash("faults/environment_cleared.c",
                                 {"UCS_REPORT_DIR=new/dir", "PMI_RANK=4", "PMI_SIZE=6"});

    EXPECT_EQ("(1, 6, 'crash', '4', 'null-pointer', ['4'], '')",
              query("new/dir/rank-4.*.json",
                    "(job['format'], job['size'], job['verdict']['kind'], job['verdict']['ranks'],"
                    " job['verdict']['cause'], list(job['hosts'].values()), job['missing'])"));
    EXPECT_EQ("main context",
              query("new/dir/*", "'{function} {method}'.format(**job['groups'][0]['frames'][0])"));
    EXPECT_EQ("600\n", shell("find new/dir -type f -printf '%m\\n'")) << result;
}

TEST_F(report, record_offsets_resolve_to_the_same_lines_later)
{
    crash(null_write, {"UCS_REPORT_DIR=out"});
    const std::string offset = query("out/*", "job['groups'][0]['frames'][1]['offset']");

    EXPECT_THAT(run({command, "lookup", "-e", "case", offset}).out,
                Has("fill_slot  .*null_write.c:15$"));
}

TEST_F(report, sample_of_format_1_still_fits_the_schema)
{
    EXPECT_EQ("1 store_halo", query(SOURCE_DIR "/test/samples/record-1.json",
                                    "job['format'], job['groups'][0]['frames'][0]['function']"));
}

TEST_F(report, unwritable_directory_costs_only_the_record)
{
    write("file", "");
    const outcome result = crash(null_write, {"UCS_REPORT_DIR=file/below"});

    EXPECT_EQ(SIGSEGV, result.signal);
    EXPECT_THAT(frames_in(result.err), Contains(marked(null_write, "main")));
    EXPECT_THAT(result.err, Has("Cannot save the record in .*file/below: Not a directory"));
}

// A copy of the installation, in which the reporter is replaced.
class broken_reporter : public fixture
{
protected:
    outcome crash_with(const std::string &reporter, const strings &environment = {})
    {
        shell("mkdir -p moved/lib; cp -P " STAGE_DIR LIB_DIR "/*.so* moved/lib");
        if (!reporter.empty()) {
            write("moved/bin/ucs-debug", "#!/bin/sh\n" + reporter + "\n", true);
        }
        build(null_write);

        outcome result = run(
            {"./case"}, strings{"LD_PRELOAD=" + path("moved/lib/libucs-debug.so")} + environment);
        EXPECT_EQ(SIGSEGV, result.signal) << result;
        EXPECT_EQ(1U, count_reports(result.err));

        const std::string offset =
            find_all(result.err, "#0 /.*/case\\+(0x[0-9a-f]+) build-id [0-9a-f]+$").at(0);
        EXPECT_THAT(run({command, "lookup", "-e", "case", offset}).out, Has("store_value .*:10$"));
        return result;
    }
};

TEST_F(broken_reporter, that_is_missing_leaves_raw_frames)
{
    EXPECT_THAT(crash_with("").err, HasSubstr("could not be started"));
}

TEST_F(broken_reporter, that_crashes_leaves_raw_frames)
{
    EXPECT_THAT(crash_with("exec perl -e 'unpack q(p), pack q(Q), 8'").err,
                HasSubstr("The reporter failed"));
}

TEST_F(broken_reporter, that_stalls_is_killed_at_the_deadline)
{
    // It holds stderr, so this test would not end either if it were left behind.
    EXPECT_THAT(crash_with("exec sleep 1000", {"UCS_REPORT_TIMEOUT=300ms"}).err,
                HasSubstr("did not finish"));
}

} // namespace
