// The symbol cache saves work, and whatever happens to it changes no answer.
#include "support/fixture.h"

#include <unistd.h>

namespace
{

constexpr const char *victim = "faults/inlined_chain.c";
constexpr const char *setting = "UCS_CACHE_DIR=cache";

class cache : public fixture
{
protected:
    void SetUp() override
    {
        build(victim, "-O2 -Wl,--build-id");
    }

    strings frames(const strings &environment = {}) const
    {
        return frames_in(run({"./case"}, strings{preload, setting} + environment).err);
    }

    static auto is_whole()
    {
        return ElementsAre(marked(victim, "load_cell"), marked(victim, "add_cell"),
                           marked(victim, "sum_row"), marked(victim, "reduce_grid"),
                           marked(victim, "main"));
    }

    // Preloads a copy of the library whose reporter says when it starts on debug information.
    std::string count_parses() const
    {
        write("spy.c", "#define _GNU_SOURCE\n#include <dlfcn.h>\n#include <stdio.h>\n"
                       "void *dwarf_begin_elf(void *elf, int how, void *group) {\n"
                       "  fputs(\"parsing\\n\", stderr);\n"
                       "  return ((void *(*)(void *, int, void *))dlsym(RTLD_NEXT, "
                       "\"dwarf_begin_elf\"))(elf, how, group); }\n");
        shell("mkdir copy; gcc -shared -fPIC spy.c -o spy.so; cp -a " STAGE_DIR "/. copy; "
              "mv copy" BIN_DIR "/ucs-debug real");
        write("copy" BIN_DIR "/ucs-debug",
              "#!/bin/sh\nLD_PRELOAD=" + path("spy.so") + " exec " + path("real") + " \"$@\"\n",
              true);
        return "LD_PRELOAD=" + path("copy" LIB_DIR "/libucs-debug.so");
    }
};

TEST_F(cache, many_crashes_at_once_parse_no_more_than_one_and_later_ones_nothing)
{
    const std::string spied = count_parses();
    const auto parses = [&](const std::string &log) {
        return find_all(log, "^parsing$").size();
    };
    const std::string no_values = "UCS_REPORT_VARIABLES=off";
    const size_t alone = parses(run({"./case"}, {spied, no_values, "UCS_CACHE_DIR=none"}).err);
    const std::string together =
        run({"sh", "-c", "for i in $(seq 16); do " + spied + " ./case & done; wait"},
            {setting, no_values})
            .err;
    const std::string later = run({"./case"}, {spied, setting, no_values}).err;

    EXPECT_GT(alone, 0U);
    EXPECT_EQ(alone, parses(together));
    EXPECT_EQ(16U, find_all(together, "#0 load_cell .*inlined_chain.c:[0-9]+").size());
    EXPECT_EQ(0U, parses(later));
    EXPECT_THAT(frames_in(later), is_whole());

    // Values are not cached, but need the program's own information only.
    EXPECT_EQ(1U, parses(run({"./case"}, {spied, setting}).err));
}

TEST_F(cache, it_is_private_and_none_turns_it_off)
{
    for (const std::string off : {"none", " None\r"}) {
        EXPECT_THAT(frames({"UCS_CACHE_DIR=" + off}), is_whole());
    }
    EXPECT_EQ("case\n", shell("ls"));

    run({"sh", "-c", std::string("umask 0; ") + preload + " exec ./case"}, {setting});
    EXPECT_EQ("600\n700\n", shell("stat -c %a cache cache/* | sort -u"));
}

TEST_F(cache, a_damaged_file_changes_nothing_and_is_mended)
{
    EXPECT_THAT(frames(), is_whole());
    const std::string sound = shell("cat cache/* | wc -c");

    for (const std::string damage :
         {"truncate -s -3 $f", "sed -i 's/_cell/_cal_/; s/main/niam/' $f", "echo rubbish >$f",
          "truncate -s 1G $f", "cat $(ls -S cache/* | head -1) >copy; cat copy >$f"}) {
        shell("for f in cache/*; do " + damage + "; done");
        EXPECT_THAT(frames(), is_whole()) << damage;
        EXPECT_EQ(sound, shell("cat cache/* | wc -c")) << damage;
    }
}

TEST_F(cache, no_link_is_followed_and_nothing_that_others_can_write_is_used)
{
    EXPECT_THAT(frames(), is_whole());
    shell("ls cache >names; echo precious >target; chmod 600 target");
    for (const std::string plant :
         {"ln -s ../target", "ln target", "mkfifo", "mkdir", "install -m 666 /dev/null"}) {
        shell("rm -r cache/*; for name in $(cat names); do " + plant + " cache/$name; done");
        EXPECT_THAT(frames(), is_whole()) << plant;
        EXPECT_EQ("precious\n", shell("cat target; find cache -type f -links 1 -size +0")) << plant;
    }

    shell("rm -r cache; mkdir -m 777 open; mkdir -m 700 real foreign; ln -s real link");
    shell(geteuid() == 0 ? "chown 65534 foreign" : "chmod 500 foreign");
    for (const std::string directory : {"open", "link", "link/", "link/.", "foreign", "target"}) {
        EXPECT_THAT(frames({"UCS_CACHE_DIR=" + directory}), is_whole()) << directory;
        EXPECT_EQ("", shell("find open real foreign -type f")) << directory;
    }
    EXPECT_THAT(run({command, "doctor"}, {"UCS_CACHE_DIR=open"}).out,
                Has("^note +cache .*open is not used: others may write to it"));
}

TEST_F(cache, a_lock_holder_that_is_stuck_or_killed_costs_only_time)
{
    EXPECT_THAT(frames(), is_whole());
    shell("truncate -s 0 cache/*");
    {
        process holder(in_directory(
            {"bash", "-c", "for f in cache/*; do exec {fd}<$f; flock $fd; done; echo held; read"}));

        holder.await("held");
        EXPECT_THAT(frames(), is_whole());
        shell("truncate -s 0 cache/*");
    }
    EXPECT_THAT(frames(), is_whole());
    EXPECT_EQ("", shell("find cache -type f -empty"));
}

TEST_F(cache, a_full_disk_or_a_limit_on_files_costs_only_time)
{
    const std::string crash = std::string(preload) + " exec ./case";

    EXPECT_THAT(frames_in(run({"sh", "-c", "ulimit -f 0; " + crash}, {setting}).err), is_whole());
    if (run({"unshare", "--map-root-user", "--mount", "true"}).exit_code != 0) {
        GTEST_SKIP() << "this user may not create namespaces";
    }

    const outcome result =
        run({"unshare", "--map-root-user", "--mount", "sh", "-c",
             "mount -t tmpfs -o size=4k,mode=700 none cache; yes >cache/filler; " + crash},
            {setting});
    EXPECT_THAT(result.err, HasSubstr("No space left"));
    EXPECT_THAT(frames_in(result.err), is_whole());
}

TEST_F(cache, debug_information_that_comes_later_is_picked_up)
{
    const std::pair<const char *, const char *> ways[] = {
        {"", "objcopy --only-keep-debug case part; objcopy -S --add-gnu-debuglink=part case"},
        {"-gsplit-dwarf", "ln -sf *.dwo part"},
        {"", "cp case twin; dwz -m $PWD/part case twin"}};

    REQUIRE("objcopy", "dwz");
    for (const auto &[flags, split] : ways) {
        shell("rm -f part");
        build(victim, std::string("-O2 ") + flags);
        shell(std::string(split) + "; mv $(realpath part) away");
        EXPECT_THAT(frames(), Not(is_whole())) << split;
        shell("mv away $(realpath part)");
        EXPECT_THAT(frames(), is_whole()) << split;
    }
}

TEST_F(cache, another_build_never_gets_the_answers_of_the_last)
{
    for (const std::string build_id : {"0xabcdef01", "none"}) {
        for (const std::string name : {"first", "other"}) {
            write("a.c", "void " + name + "(void) { __builtin_trap(); }\nint main(void) { " + name +
                             "(); }\n");
            shell("gcc -g a.c -o case -Wl,--build-id=" + build_id);
            EXPECT_THAT(frames(), ElementsAre(name + " a.c:1", "main a.c:2")) << build_id;
        }
    }
}

TEST_F(cache, its_size_is_bounded_and_other_files_are_left_alone)
{
    shell("mkdir -m 700 cache; touch -d 2001-01-01 cache/notes");
    shell(std::string("for i in $(seq 70); do touch -d @$i case; ") + command +
              " lookup -e case 0; done; seq 60000 | " + command + " lookup -e case >/dev/null",
          {setting});

    EXPECT_EQ("64\n", shell("test -e cache/notes; ls cache/*-symbols | wc -l"));
    EXPECT_EQ("1\n", shell("find cache -type f -size +900k | wc -l"));
    EXPECT_EQ("", shell("find cache -size +1024k"));
}

} // namespace
