// What a user reads first: the frame, the cause and the values of real faults, and the page.
#include "support/fixture.h"

#include <unistd.h>

namespace
{

class verdicts : public fixture
{
protected:
    std::string report_of(const std::string &way, const std::string &program = "./case") const
    {
        shell("rm -rf out");
        return run({command, "run", "--report-dir", "out", program, way}).err;
    }

    // The summary and its details.
    std::string of(const std::string &way) const
    {
        const std::string report = report_of(way);
        const size_t start = report.find("\nucs-debug: ");

        return start == std::string::npos ? report : report.substr(start + 1);
    }

    static std::string line_of(const std::string &victim, const std::string &label)
    {
        return find_all(marked(victim, label), " (.*)").at(0);
    }
};

TEST_F(verdicts, faults_of_c_are_named_with_and_without_optimization)
{
    for (const char *flags : {"-O0", "-O2"}) {
        SCOPED_TRACE(flags);
        build("verdicts/faults.c", std::string(flags) + " -fno-stack-protector");
        EXPECT_THAT(of("inlined"), AllOf(HasSubstr("`halo` is null in `halo->flux`"),
                                         HasSubstr("flux = 2)"), Not(HasSubstr("optimized out"))));
        EXPECT_THAT(of("macro"), AllOf(HasSubstr("null pointer"), Not(HasSubstr("`row`"))));
        EXPECT_THAT(of("continued"), HasSubstr("in `spins[site]` the index is 1099511627776"));
        EXPECT_THAT(of("stream"), Has("in read_deck .*, inside fscanf: read through a null"));
        EXPECT_THAT(of("literal"),
                    HasSubstr("read-only memory of case: `name` points to a constant"));
        EXPECT_THAT(of("hook"), HasSubstr("as in a call through a null pointer"));
        EXPECT_THAT(of("large"), Has("stack overflow: .*variables of large_frame need 64 MiB"));
#ifdef __x86_64__
        EXPECT_THAT(of("divide"), HasSubstr("division by zero: `last - first` is 0"));
        EXPECT_THAT(of("misaligned"), Has("misaligned .*multiple of 16, and `values` points to"));
        EXPECT_THAT(of("impossible"), Has("wild pointer.* 0x3ff0000000000000"));
        EXPECT_THAT(of("overrun"), HasSubstr("return to 0x6161616161616161"));
#endif
    }
}

TEST_F(verdicts, a_stripped_program_is_placed_by_its_own_address_and_not_inside_libc)
{
    build("verdicts/faults.c", "-O2 -s");
    EXPECT_THAT(of("stream"), Has("crashed in case\\+0x[0-9a-f]+, inside fscanf: read through"));
}

TEST_F(verdicts, faults_of_cxx_name_smart_pointers_this_and_thrown_text)
{
    build("verdicts/faults.cc", "-O2", "g++");
    EXPECT_THAT(of("unique"), HasSubstr("`fine` is null in `fine->cells`"));
    EXPECT_THAT(of("this"), HasSubstr("`this` is null"));
    EXPECT_THAT(of("back"), HasSubstr("`residuals` is empty"));
    EXPECT_THAT(of("text"), HasSubstr("it was thrown there, and says \"no such solver\""));
    EXPECT_THAT(of("string"), Has("type std::string .*says \"no such mesh\""));
}

TEST_F(verdicts, faults_of_fortran_name_the_argument_or_the_array)
{
    REQUIRE("gfortran");
    for (const char *flags : {"-O0", "-O1 -fno-inline"}) {
        SCOPED_TRACE(flags);
        build("verdicts/faults.f90", flags, "gfortran");
        EXPECT_THAT(of("optional"), HasSubstr("`extra` is absent or null"));
        EXPECT_THAT(of("constant"), HasSubstr("`step` is a constant"));
        EXPECT_THAT(of("index"), HasSubstr("in `melt(cell)` the index is 2000000000"));
    }
}

TEST_F(verdicts, a_generic_call_in_fortran_gets_its_own_line_or_none)
{
    REQUIRE("gfortran");
    build("verdicts/faults.f90", "-O0", "gfortran");
    for (const char *way : {"block", "procedure"}) {
        EXPECT_THAT(frames_in(report_of(way)),
                    Contains("ocean::check " + line_of("verdicts/faults.f90", way)));
    }

    // A later gfortran may give each of the two calls its line.
    const int first =
        std::stoi(find_all(line_of("verdicts/faults.f90", "block"), ":(.*)").at(0)) + 3;
    EXPECT_THAT(frames_in(report_of("twice")),
                Contains(testing::AnyOf("ocean::check",
                                        "ocean::check faults.f90:" + std::to_string(first))));
}

TEST_F(verdicts, an_openmp_worker_shows_the_path_to_its_region)
{
    const auto expect_path = [&] {
        const std::string report = report_of("openmp");

        EXPECT_THAT(report, Has("#0 +relax \\[OpenMP region\\] .*" +
                                line_of("verdicts/faults.c", "region")));
        EXPECT_THAT(frames_in(report), Contains(marked("verdicts/faults.c", "main")));
        EXPECT_THAT(report, AllOf(HasSubstr("an OpenMP worker"), Not(HasSubstr("??"))));
    };

    build("verdicts/faults.c", "-O1 -fopenmp");
    expect_path();

    REQUIRE("clang");
    if (run({"sh", "-c", "echo 'int main(){}' | clang -fopenmp -x c -"}).exit_code != 0) {
        GTEST_SKIP() << "libomp is not installed";
    }
    build("verdicts/faults.c", "-O0 -fopenmp -w", "clang");
    expect_path();
}

TEST_F(verdicts, eigens_crash_is_on_the_users_line_in_short_lines_wherever_eigen_is)
{
    if (access("/usr/include/eigen3", R_OK) != 0) {
        GTEST_SKIP() << "Eigen is not installed";
    }
    shell("mkdir -p spack/eigen/include; ln -s /usr/include/eigen3 spack/eigen/include/");
    for (const std::string &root : {std::string("/usr"), path("spack/eigen")}) {
        build("verdicts/eigen.cc", "-O1 -I" + root + "/include/eigen3", "g++");
        for (const std::string way : {"assert", "segv", "throw"}) {
            std::string report = report_of(way);
            SCOPED_TRACE(report);

            EXPECT_THAT(report, Has("^ucs-debug: .* crashed in relax.*/" +
                                    line_of("verdicts/eigen.cc", way) + "\\): "));
            EXPECT_THAT(report,
                        way == "assert" ? Has("cause: .*aLhs.rows.* failed") : Has("cause: "));

            // Without the program's own message, the paths, and the host's name.
            write("report", report);
            EXPECT_THAT(find_all(shell("grep '^\\(\\[\\|ucs-debug\\| \\)' report | sed 's|/[^ "
                                       "]*/||g' | sed s/$(uname -n | cut -d. -f1)/n1/"),
                                 "^.{161,}$"),
                        IsEmpty());
        }
        EXPECT_THAT(read_file(path("out/job.html")), HasSubstr("std::char_traits&#60;char&#62;"));
    }
}

TEST_F(verdicts, a_rebuild_among_the_debug_files_is_not_used_and_the_report_says_why)
{
    shell("mkdir rebuilt copied");
    build("faults/null_write.c", "-o rebuilt/case");
    build("faults/null_write.c", "-g0");
    report_of("");
    EXPECT_THAT(
        run({command, "report", "--debug-dirs", "rebuilt", "out"}).out,
        AllOf(HasSubstr("rebuilt/case is another build"), Not(Has("null_write.c:|compile it"))));

    shell("cp rebuilt/case copied; strip -o case copied/case");
    report_of("");
    EXPECT_THAT(run({command, "report", "--debug-dirs", "copied", "out"}).out,
                Has("null_write.c:[0-9]"));
}

TEST_F(verdicts, a_frame_whose_caller_is_a_guess_gets_no_value_from_the_wrong_place)
{
    write("case.c",
          "int *volatile nowhere;\n"
          "void fill(void) { long *frame = __builtin_frame_address(0), mark = 4711;\n"
          "frame[0] = frame[1] = 0; *nowhere = mark; }\n"
          "void step(void) { volatile long other[8] = {1, 1, 1, 1, 1, 1, 1, 1}; fill(); }\n"
          "int main(void) { step(); }\n");
    shell("gcc -g -fno-stack-protector case.c -o case");
    const std::string report = report_of("");

    EXPECT_THAT(report, Has("main .*guessed"));
    EXPECT_THAT(find_all(report, "\\] +mark = (.*)"),
                ElementsAre(testing::AnyOf("4711", "<optimized out>")));
}

TEST_F(verdicts, the_symbols_of_each_fortran_compiler_are_shown_as_module_and_procedure)
{
    write("case.c", "void inner(int *p) __asm__(\"_QMoceanFstore_haloPinner\");"
                    "void swap(void) __asm__(\"halo_mp_swap_\");"
                    "void program(void) __asm__(\"_QQmain\");"
                    "void inner(int *p) { *p = 1; } void swap(void) { inner(0); }"
                    "void program(void) { swap(); } int main(void) { program(); }\n");
    shell("gcc case.c -o case");

    EXPECT_THAT(report_of(""),
                AllOf(Has("#0 ocean::store_halo::inner "), Has("#1 halo::swap "), Has("#2 MAIN ")));
}

TEST_F(verdicts, the_page_has_the_launch_the_values_and_all_threads)
{
    build("verdicts/faults.c", "-O0 -fopenmp");
    run({command, "run", "--report-dir", "out", "./case", "openmp", "<it's>"});
    const std::string page = read_file(path("out/job.html"));

    EXPECT_THAT(page, HasSubstr("./case openmp &#39;&#60;it&#39;\\&#39;&#39;s&#62;&#39;</dd>"));
    EXPECT_THAT(
        page, AllOf(Has("Started</dt><dd[^>]*>2[0-9-]{9} "), Has("Exit status</dt><dd[^>]*>139<")));
    EXPECT_THAT(page, Has(">count</dt><dd[^>]*>10<"));
    EXPECT_EQ(2U, find_all(page, "<summary>Thread [0-9]+").size());
}

TEST_F(verdicts, the_page_of_a_deadlock_shows_who_waits_for_whom)
{
    REQUIRE("mpicc.mpich");
    write("ring.c",
          "#include <mpi.h>\nint main(int c, char **v) { MPI_Init(&c, &v); "
          "MPI_Comm_rank(MPI_COMM_WORLD, &c);"
          "return MPI_Recv(&c, 1, MPI_INT, c == 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }\n");
    shell("mpicc.mpich -g ring.c -o case");
    run({command, "run", "--report-dir", "out", "--hang-timeout", "1s", "--on-hang", "abort",
         "mpirun.mpich", "-n", "2", "./case"});

    for (const std::string &page : {read_file(path("out/job.html")),
                                    run({command, "report", "--format", "html", "out"}).out}) {
        EXPECT_THAT(find_all(page, "<text[^>]*>(MPI_Recv from rank [0-9])"),
                    ElementsAre("MPI_Recv from rank 1", "MPI_Recv from rank 0"));
        EXPECT_EQ(2U, find_all(page, "class=\"arrow\"").size());
    }
}

} // namespace
