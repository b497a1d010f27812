// `ucs-debug report`, and each of its formats.
#include "support/fixture.h"

#include <unistd.h>

namespace
{

constexpr const char *markup = "</script><img src=x onerror=document.title='owned'>&amp;\\\"N";

class saved : public fixture
{
protected:
    // A record with only the keys that every writer must have. Each frame is "function:line".
    void record(const std::string &name, const std::string &ranks, const std::string &host,
                const strings &frames, const std::string &kind = "none", int size = 6) const
    {
        std::string list;

        for (const auto &frame : frames) {
            const std::string function = frame.substr(0, frame.rfind(':'));
            const std::string line = frame.substr(frame.rfind(':') + 1);

            list += std::string(list.empty() ? "" : ",") + R"({"function": ")" + function +
                    R"(", "file": "/src/)" + function + R"(.c", "line": )" + line +
                    R"(, "module": "/home/a/tide", "offset": "0x1)" + line +
                    R"(", "build_id": "9f2c", "method": "cfi"})";
        }
        write(name, R"({"format": 1, "size": )" + std::to_string(size) +
                        R"(, "verdict": {"kind": ")" + kind + R"(", "ranks": ")" +
                        (kind == "none" ? "" : ranks) +
                        R"(", "cause": null, "summary": "it failed in )" + frames[0] +
                        R"("}, "hosts": {")" + host + R"(": ")" + ranks +
                        R"("}, "missing": "", "groups": [{"ranks": ")" + ranks +
                        R"(", "frames": [)" + list + "]}]}\n");
    }

    void six_ranks(const std::string &odd = "store") const
    {
        record("in/a.json", "0-1", "n1", {"PMPI_Allreduce:7", "solve:54", "main:31"});
        record("in/b.json", "2-3,5", "n2<b>",
               {"poll:3", "PMPI_Allreduce:9", "solve:54", "main:31"});
        record("in/c.json", "4", "n3", {odd + ":88", "main:30"}, "crash");
    }

    outcome report(const strings &arguments, const strings &environment = {}) const
    {
        return run(strings{command, "report"} + arguments, environment);
    }

    // What a script finds once it has run in the page.
    std::string in_browser(const std::string &page, const std::string &script) const
    {
        write("page.html",
              page + "<script>const found = (() => {" + script +
                  "})();"
                  "document.documentElement.textContent = 'FOUND ' + found + ' END';</script>");
        const outcome result = run(
            strings{"chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                    "--disable-background-networking", "--disable-component-update",
                    "--disable-sync", "--user-data-dir=" + path("profile"), "--dump-dom"} +
            (geteuid() == 0 ? strings{"--no-sandbox"} : strings{}) +
            strings{"file://" + path("page.html")});
        const strings found = find_all(result.out, "^<html[^>]*>FOUND (.*) END");

        EXPECT_EQ(1U, found.size()) << result;
        return found.empty() ? "" : found[0];
    }
};

TEST_F(saved, records_merge_into_a_tree_with_the_odd_rank_first_and_mpi_folded)
{
    six_ranks();
    EXPECT_EQ("ucs-debug: it failed in store:88.\n"
              "           The other 5 ranks are in MPI_Allreduce.\n\n"
              "  main /src/main.c:30         1 rank   4\n"
              "  └─ store /src/store.c:88\n"
              "  main /src/main.c:31         5 ranks  0-3,5\n"
              "  └─ solve /src/solve.c:54\n"
              "     └─ MPI_Allreduce\n\n",
              report({"in"}).out);
    EXPECT_THAT(report({"--report-detail", "full", "in"}).out, HasSubstr("poll"));
}

TEST_F(saved, a_bad_file_is_named_and_skipped_and_the_rest_merge)
{
    six_ranks();
    const std::string whole = read_file(path("in/a.json"));
    write("in/a.json", whole.substr(0, whole.size() / 2));
    write("in/b.json", "\xef\xbb\xbf" + read_file(path("in/b.json")) + "\r\n");
    write("in/foreign.json", R"({"name": "package"})");
    write("in/newer.json", R"({"format": 2, "groups": []})");
    write("in/binary.json", std::string("\0\1\2", 3));
    write("in/empty.json", "");
    write("in/deep.json", std::string(100000, '['));
    record("in/outside.json", "6", "n1", {"main:1"});
    record("in/huge.json", "0", "n1", {"main:1"}, "none", 2000000000);
    shell("mkfifo in/pipe.json; truncate -s 1G in/large.json");
    const outcome result = report({"--format", " JSON", "in", "absent.json"});

    write("out.json", result.out);
    EXPECT_EQ(0, result.exit_code);
    EXPECT_EQ("0-1 ['4', '2-3,5'] crash",
              query("out.json",
                    "job['missing'], [g['ranks'] for g in job['groups']], job['verdict']['kind']"));
    EXPECT_THAT(find_all(result.err, "^ucs-debug: skipped (.*)"),
                testing::UnorderedElementsAre(
                    "in/a.json: it is truncated", Has("foreign.* not a record"),
                    Has("newer.*format 2"), Has("binary"), Has("empty"), Has("deep"),
                    Has("outside.*within the job's size"), Has("huge.*the limit is"),
                    Has("pipe.*regular"), Has("large.*limit"), Has("absent.*No such")));
    EXPECT_EQ(1, report({"in/newer.json"}).exit_code);
    EXPECT_EQ(2, report({"--format", "pdf", "in"}).exit_code);
}

TEST_F(saved, a_record_from_where_there_was_no_debug_information_is_resolved_later)
{
    build("faults/null_write.c");
    shell(
        "mkdir -p debug/.build-id; id=$(readelf -n case | sed -n 's/.*Build ID: //p'); "
        "dir=debug/.build-id/$(echo $id | cut -c-2);"
        "mkdir $dir; objcopy --only-keep-debug case $dir/$(echo $id | cut -c3-).debug; strip case");
    for (const char *rank : {"PMI_RANK=0", "PMI_RANK=2"}) {
        run({"./case"}, {preload, "UCS_REPORT_DIR=in", rank, "PMI_SIZE=3"});
    }
    shell("rm case");

    EXPECT_THAT(report({"in"}).out,
                AllOf(Not(HasSubstr("null_write.c")), HasSubstr("No names for")));
    const std::string line = find_all(marked("faults/null_write.c", "main"), " (.*)").at(0);
    EXPECT_THAT(report({"--debug-dirs", "debug", "in"}).out,
                AllOf(Has("^ucs-debug: ranks 0,2 on .* crashed in .*null_write.c"),
                      Has(line + " +2 ranks  0,2"), Has("missing: rank 1$")));
}

TEST_F(saved, each_sample_of_a_released_format_opens_whole)
{
    for (const std::string sample : {"record-1.json", "job-1.json"}) {
        write("out.json", report({"--format", "json", SOURCE_DIR "/test/samples/" + sample}).out);
        EXPECT_EQ(
            "True True True True",
            query("out.json", "*(lambda old: (all(job['verdict'][k] == v for k, v in "
                              "old['verdict'].items() if k != 'summary'),"
                              "job['hosts'] == old['hosts'],"
                              "[[f['function'] for f in g['frames']] for g in job['groups']] == "
                              "[[f['function'] for f in g['frames']] for g in old['groups']],"
                              "all(new[k] == v for new, was in zip(job['processes'], "
                              "old['processes']) for k, v in was.items())))"
                              "(json.load(open('" SOURCE_DIR "/test/samples/" +
                                  sample + "')))"))
            << sample;
    }
}

TEST_F(saved, full_detail_shows_the_other_threads_in_every_format)
{
    crash("faults/loader_lock_held.c", {"UCS_REPORT_DIR=in", "UCS_REPORT_DETAIL=full"});
    write("out.json", report({"--report-detail", "full", "--format", "json", "in"}).out);

    EXPECT_EQ("['0']", query("out.json", "[group['ranks'] for group in job['other_threads']]"));
    EXPECT_THAT(report({"--report-detail", "full", "out.json"}).out,
                Has("other threads:\n(.*\n)*.*dl_iterate_phdr"));
    EXPECT_THAT(report({"--report-detail", "full", "--format", "html", "in"}).out,
                HasSubstr("Other threads"));
    EXPECT_THAT(report({"in"}).out, Not(HasSubstr("other threads")));
}

TEST_F(saved, colour_is_for_terminals_and_no_color_is_honoured)
{
    six_ranks("\\u001b[2J");
    const auto on_terminal = [&](const strings &environment) {
        launch how = in_directory({command, "report", "in"}, environment);
        how.on_terminal = true;
        return process(how).finish().out;
    };

    EXPECT_THAT(on_terminal({}), AllOf(HasSubstr("\033[1;31m"), Not(HasSubstr("\033[2J"))));
    EXPECT_THAT(on_terminal({"NO_COLOR=1"}) + report({"in"}).out, Not(HasSubstr("\033")));
}

TEST_F(saved, graphviz_draws_names_as_they_are)
{
    REQUIRE("dot");
    six_ranks(markup);
    write("tree.dot", report({"--format", "dot", "in"}).out);

    EXPECT_THAT(shell("dot -Tsvg tree.dot"),
                AllOf(HasSubstr("&lt;/script&gt;&lt;img src=x"), HasSubstr("&amp;amp;&quot;N<"),
                      HasSubstr("5 ranks: 0&#45;3,5")));
}

TEST_F(saved, the_page_keeps_markup_as_text_and_needs_nothing_else)
{
    REQUIRE("chromium");
    six_ranks(markup);
    const std::string page = report({"--format", "html", "in"}).out;

    EXPECT_THAT(page, Not(Has("(src|href)=\"[^#]|url\\(|@import")));
    EXPECT_EQ(
        "0 true true true false",
        in_browser(
            page,
            "const has = (selector, text) => [...document.querySelectorAll(selector)].some((e) => "
            "e.textContent.includes(text));"
            "return [document.images.length, has('.function', '<' + '/script><img'), "
            "has('.location', '&amp;\"N.c:88'),"
            "has('.host b', 'n2<b>'), document.title == 'owned'].join(' ');"));
}

TEST_F(saved, the_page_searches_collapses_and_maps_ranks_to_their_stacks)
{
    REQUIRE("chromium");
    six_ranks();

    EXPECT_EQ(
        "1 stack, 1 host|1 stack, 2 hosts|1 stack, 1 host|0 stacks, 0 hosts|0|1|2 colours",
        in_browser(
            report({"--format", "html", "in"}).out,
            "const ask = (text) => { search.value = text; search.dispatchEvent(new Event('input'));"
            " return document.getElementById('found').textContent; };"
            "const open = () => document.querySelectorAll('details[open]').length;"
            "const cells = [...document.querySelectorAll('.cells a')];"
            "const answers = ['rank 4', 'SOLVE.c', 'n1', 'nothing'].map(ask); ask('');"
            "document.getElementById('collapse').click(); answers.push(open());"
            "cells[0].click(); answers.push(open());"
            "return [...answers, new Set(cells.map((c) => "
            "getComputedStyle(c).backgroundColor)).size + ' colours'].join('|');"));
}

TEST_F(saved, the_page_quotes_the_source)
{
    crash("faults/null_write.c", {"UCS_REPORT_DIR=in"});
    EXPECT_THAT(report({"--format", "html", "in"}).out,
                Has("class=\"here\">&#62; +[0-9]+ \\| .*@frame"));
}

TEST_F(saved, a_job_of_many_stacks_and_scattered_ranks_fits_one_screen)
{
    const int hosts = 300;

    for (int host = 0; host < hosts; host++) {
        std::string ranks = std::to_string(host);
        for (int rank = host + hosts; rank < 100 * hosts; rank += hosts) {
            ranks += "," + std::to_string(rank);
        }
        record("in/" + std::to_string(host) + ".json", ranks, "n" + std::to_string(host),
               {"work:" + std::to_string(host % 2 == 0 ? 1 : host), "main:1"},
               host == 77 ? "crash" : "none", 100 * hosts);
    }
    const std::string text = report({"in"}).out;

    EXPECT_LE(find_all(text, "\n").size(), 40U) << text;
    EXPECT_THAT(text, AllOf(Not(Has("^.{121}")), Has("work.c:77 "), Has("work.c:1 +15100 ranks"),
                            Has("\\.\\.\\. [0-9]+ more stacks")));
}

TEST_F(saved, with_an_unknown_launcher_run_says_so_and_keeps_the_ranks_own_reports)
{
    build("faults/null_write.c");
    write("launch", "#!/bin/sh\nfor r in 0 1; do PMI_RANK=$r PMI_SIZE=3 ./case; done\n", true);
    const outcome result = run({command, "run", "./launch"});

    EXPECT_EQ(128 + SIGSEGV, result.exit_code);
    EXPECT_THAT(result.err, AllOf(HasSubstr("not one that ucs-debug knows"),
                                  Not(HasSubstr("UCS_HOLD_TIMEOUT"))));
    EXPECT_EQ("0-1 2", query("ucs-debug-*/job.json", "job['verdict']['ranks'], job['missing']"));
    EXPECT_THAT(query("ucs-debug-*/job.json", "[f['line'] for f in job['groups'][0]['frames']]"),
                HasSubstr(find_all(marked("faults/null_write.c", "main"), ":(.*)").at(0)));
}

TEST_F(saved, a_single_program_is_a_job_of_one_rank)
{
    build("faults/null_write.c");
    EXPECT_EQ(128 + SIGSEGV, run({command, "run", "./case"}).exit_code);
    EXPECT_EQ("1 crash null-pointer True",
              query("ucs-debug-*/job.json",
                    "job['size'], job['verdict']['kind'], job['verdict']['cause'], 'rip' in "
                    "job['processes'][0]['registers']"));
    EXPECT_EQ("600\n600\n600\n", shell("stat -c %a ucs-debug-*/job.*; rm -r ucs-debug-*"));

    EXPECT_EQ(0, run({command, "run", "sh", "-c", "./case; true"}).exit_code);
    EXPECT_EQ("case\n", shell("ls")) << "the script has survived it";
    run({command, "run", "sh", "-c", "kill -KILL $$"});
    EXPECT_EQ("killed", query("ucs-debug-*/job.json", "job['verdict']['kind']"));
}

TEST_F(saved, a_directory_that_cannot_be_made_is_refused_with_the_true_reason)
{
    write("plain", "");
    EXPECT_THAT(
        crash("faults/null_write.c", {"UCS_REPORT_DIR=/sys/ucs-debug/records"}).err,
        Has("Cannot save the record in .*: (Operation not permitted|Permission denied|Read-only)"));
    EXPECT_THAT(run({"./case"}, {preload, "UCS_REPORT_DIR=plain/records"}).err,
                Has("Cannot save the record in .*: Not a directory"));
}

TEST_F(saved, a_program_that_is_where_it_was_is_not_said_to_be_gone)
{
    for (const char *hold : {"30s", "0"}) {
        const outcome result =
            run({command, "run", "--hold-timeout", hold, "sh", "-c", "kill -SEGV $$"});

        EXPECT_THAT(result.err,
                    AllOf(Has("^ucs-debug: rank 0 .*crashed"), Not(HasSubstr("is gone"))));
    }
}

TEST_F(saved, a_program_whose_stderr_is_piped_away_is_reported_and_leaves_no_marks)
{
    build("faults/null_write.c");
    const outcome result = run({command, "run", "sh", "-c", "./case 2>&1 | cat > log; exit 1"});

    EXPECT_THAT(result.err, Has("^ucs-debug: .* crashed in store_value")) << result;
    EXPECT_THAT(read_file(path("log")),
                AllOf(HasSubstr("Caught signal 11"), Not(Has("\\{ucs-debug|ucs-debug run"))));

    shell("rm -r ucs-debug-*");
    EXPECT_EQ(0, run({command, "run", "sh", "-c", "./case 2>&1 | cat > log"}).exit_code);
    EXPECT_EQ("case\nlog\n", shell("ls -A")) << "the script has survived it";
}

} // namespace
