// The installed package: what it needs and exports, and programs that are built against it.
#include "support/fixture.h"

namespace
{

class package : public fixture
{
protected:
    void build_client(const std::string &compiler, const std::string &flags)
    {
        build("api/plugin.c", "-shared -fPIC -DNAME=one -o libone.so");
        build("api/plugin.c", "-shared -fPIC -DNAME=two -o libtwo.so");
        build("api/client.c", "-Wall -Wextra -Werror -ldl " + flags + client_of("ucs-debug"),
              compiler);
    }

    static void expect_success(const outcome &result)
    {
        EXPECT_EQ(0, result.exit_code) << result;
        EXPECT_THAT(result.err, Has("\\] Fatal error: the mesh is inside out$"));
        EXPECT_THAT(frames_in(result.err), ElementsAre(marked("api/client.c", "main")));
    }
};

TEST_F(package, the_preloaded_library_needs_only_libc)
{
    EXPECT_THAT(
        find_all(shell(std::string("readelf -d ") + library), "NEEDED.*\\[(.*)\\]"),
        testing::IsSubsetOf({"libc.so.6", "libdl.so.2", "libpthread.so.0", "libutil.so.1"}));
}

TEST_F(package, the_libraries_need_nothing_that_glibc_2_17_lacks)
{
    const std::string check = SOURCE_DIR "/test/check-glibc-versions.sh";
    const outcome result = run({"sh", "-c", check + " " STAGE_DIR LIB_DIR "/libucs-debug*.so"});

    EXPECT_EQ(0, result.exit_code) << result;
    write("new.c", "#include <sys/random.h>\nlong f(void) { return getrandom(0, 0, 0); }\n");
    shell("gcc -w -shared -fPIC new.c -o new.so");
    EXPECT_THAT(run({check, "new.so"}).out, HasSubstr("needs getrandom@GLIBC_2.25"));
}

// A name may be added to these lists, but none may leave them.
TEST_F(package, the_libraries_export_exactly_their_interface)
{
    for (const std::string name : {"libucs-debug.so", "libucs-debug-unwind.so"}) {
        const std::string file = STAGE_DIR LIB_DIR "/" + name;

        EXPECT_THAT(shell("readelf -d " + file), HasSubstr("soname: [" + name + ".0]"));
        EXPECT_EQ(read_file(SOURCE_DIR "/test/abi/" + name + ".exports"),
                  shell("nm -DP --defined-only " + file +
                        " | awk '$2 != \"A\" && $1 !~ /^P?MPI_[A-Za-z_]+@UCSD_MPI$/ "
                        "{ print $1 ($2 == \"T\" ? \"\" : \" of size 0x\" $4) }'"));
    }
}

TEST_F(package, the_public_types_have_their_released_layout)
{
    for (const std::string headers : {"-DUCSD_NO_UCX_HEADERS", ""}) {
        shell("gcc -c " SOURCE_DIR "/test/abi/layout.c " + headers + client_of("ucs-debug"));
    }
}

TEST_F(package, libunwind_stays_out_of_the_programs_symbols)
{
    write("probe.c", "#define _GNU_SOURCE\n#include <dlfcn.h>\nint main(void) { return "
                     "dlsym(RTLD_DEFAULT, \"_Unwind_Resume\") != 0; }\n");
    shell("gcc probe.c -o probe -ldl; gcc probe.c -o linked -ldl -Wl,--no-as-needed" +
          client_of("ucs-debug-unwind"));

    EXPECT_EQ(0, run({"./probe"}, {preload}).exit_code);
    EXPECT_EQ(0, run({"./linked"}).exit_code);
    EXPECT_EQ(1, run({"./probe"}, {"LD_PRELOAD=libunwind.so.8"}).exit_code)
        << "the probe can see it";
}

TEST_F(package, a_program_without_mpi_gets_no_library_but_ours_and_glibcs)
{
    const auto libraries = [this](const strings &environment) {
        return shell("cat /proc/self/maps | grep -o '[^/]*\\.so' | sort -u", environment);
    };
    const strings plain = find_all(libraries({}), "^.+$");

    EXPECT_THAT(find_all(libraries({preload}), "^.+$"),
                AllOf(Contains("libucs-debug.so"),
                      testing::IsSubsetOf(
                          plain + strings{"libucs-debug.so", "libdl.so", "libpthread.so"})));
}

TEST_F(package, handler_code_calls_only_signal_safe_functions)
{
    const strings check = {SOURCE_DIR "/test/check-signal-safety.sh", BUILD_DIR};
    const outcome result = run(check);

    EXPECT_EQ(0, result.exit_code) << result;
    write("bad.c", "#include <stdlib.h>\nvoid *bad(void) { return malloc(1); }\n");
    EXPECT_THAT(run(check + strings{path("bad.c")}).out, HasSubstr("malloc"));
}

TEST_F(package, it_works_from_the_build_tree_and_after_a_move)
{
    build("faults/null_write.c");
    shell("cp -a " STAGE_DIR " moved");

    for (const std::string &copy :
         {std::string(BUILD_DIR "/bin/ucs-debug"), path("moved" BIN_DIR "/ucs-debug")}) {
        EXPECT_THAT(frames_in(run({copy, "run", "./case"}).err),
                    Contains(marked("faults/null_write.c", "main")))
            << copy;
    }
}

TEST_F(package, each_header_compiles_alone_as_strict_c_and_cxx)
{
    for (const std::string header : {"debug", "unwind", "status"}) {
        write("alone.c", "#include <ucs-debug/" + header +
                             ".h>\nint main(void) { return sizeof(ucs_status_t); }\n");
        for (const std::string compiler : {"gcc -std=c99", "g++ -x c++ -std=c++11"}) {
            shell(compiler + " -DUCSD_NO_UCX_HEADERS -Wall -Wextra -pedantic -Werror alone.c" +
                  client_of("ucs-debug"));
            EXPECT_EQ(1, run({"./a.out"}).exit_code);
        }
    }
}

TEST_F(package, c_and_cxx_clients_work_with_and_without_ucx_headers)
{
    REQUIRE("g++", "ucx_info");
    for (const char *compiler : {"gcc", "g++ -x c++"}) {
        for (const char *headers : {"-DUCSD_NO_UCX_HEADERS", "-DUCX_FIRST", "-DUCX_LAST"}) {
            SCOPED_TRACE(std::string(compiler) + " " + headers);
            build_client(compiler, headers);
            expect_success(run({"./case"}));
        }
    }
}

TEST_F(package, a_client_is_clean_under_valgrind)
{
    REQUIRE("valgrind");
    build_client("gcc", "");
    expect_success(run({"valgrind", "-q", "--error-exitcode=9", "--leak-check=full", "./case"}));
}

TEST_F(package, a_client_is_clean_under_address_sanitizer)
{
    build_client("gcc", "-fsanitize=address");
    expect_success(run({"./case"}));
}

TEST_F(package, the_abort_after_ucs_handle_error_is_not_reported_but_another_crash_is)
{
    write("a.c", "#include <stdlib.h>\n#include <ucs-debug/debug.h>\n"
                 "int main(int argc, char **argv) { ucs_handle_error(argv[1]); if (argc > 1) "
                 "abort(); return *argv[1]; }\n");
    shell("gcc -g a.c -o case" + client_of("ucs-debug"));
    const outcome aborted = run({"./case", "bad"});
    const outcome crashed = run({"./case"});

    EXPECT_EQ(SIGABRT, aborted.signal);
    EXPECT_EQ(1U, count_reports(aborted.err));
    EXPECT_EQ(SIGSEGV, crashed.signal);
    EXPECT_EQ(2U, count_reports(crashed.err));
}

TEST_F(package, every_exported_name_is_in_a_manual_page)
{
    const std::string pages = shell("cat $(find " STAGE_DIR " -name '*.3')");
    const strings names =
        find_all(shell("nm -D --defined-only " STAGE_DIR LIB_DIR
                       "/libucs-debug.so " STAGE_DIR LIB_DIR "/libucs-debug-unwind.so"),
                 " (ucsd?_[a-z_]+)");

    EXPECT_GT(names.size(), 40U);
    for (const auto &name : names) {
        EXPECT_THAT(pages, HasSubstr(name));
    }
}

} // namespace
