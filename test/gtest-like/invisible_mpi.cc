// An MPI program behaves as it does without us.
#include "support/cluster.h"

#include <gnu/libc-version.h>
#include <set>

namespace
{

bool is_local(const std::string &function)
{
    static const std::set<std::string> listed = {
#include "protocol/mpi_local_calls.def"
    };
    const strings of_twin = find_all(function, "^MPI_(.*)_c$");

    return listed.count(of_twin.empty() ? function.substr(4) : of_twin[0]) > 0 ||
           !find_all(function, "^MPI_(T|Abi)_|_((c|f|f08)2(c|f|f08)|toint|fromint)$").empty();
}

class invisible_mpi : public cluster
{
protected:
    // On the head node, over shared memory.
    static strings ranks(int count)
    {
        const strings options =
            GetParam().is_hydra() ? strings{} : strings{"--oversubscribe", "--bind-to", "none"};

        return strings{GetParam().tool("mpirun")} + options +
               strings{"-n", std::to_string(count), "./case"};
    }
};

TEST_P(invisible_mpi, error_handlers_are_the_mpis_own_with_threads_too)
{
    build_mpi("mpi/handlers.c", "-pthread");
    EXPECT_THAT(expect_unchanged(ranks(1) + strings{"numbered", "race"}).out,
                AllOf(Has("^0 lost$"), Has("^handler ")));
    if (GetParam().is_hydra()) {
        EXPECT_EQ("handled 1 1 1\n", expect_unchanged(ranks(1) + strings{"inherited"}).out);
    }
}

TEST_P(invisible_mpi, fortran_sees_the_same_handlers)
{
    REQUIRE("gfortran");
    build_mpi("mpi/handlers.f90");
    EXPECT_EQ("fatal, then returned: T T\n", expect_unchanged(ranks(1)).out);
}

TEST_P(invisible_mpi, a_fatal_error_on_any_object_is_reported_and_keeps_its_status)
{
    strings ways = {"fatal_comm", "fatal_window", "fatal_file", "fatal_local"};

    build_mpi("mpi/handlers.c", "-pthread");
    if (GetParam().is_hydra()) {
        ways.push_back("fatal_session");
    }
    for (const std::string &way : ways) {
        const outcome plain = run_on_head(ranks(1) + strings{way});
        const outcome ours = run_on_head(under_run(ranks(1) + strings{way}));

        SCOPED_TRACE(ours);
        EXPECT_NE(0, plain.exit_code) << way;
        EXPECT_EQ(plain.exit_code, ours.exit_code) << plain;
        EXPECT_EQ("mpi-error 0 mpi-fatal", verdict_in("out/job.json"));
        EXPECT_THAT(groups_in("out/job.json"), HasSubstr(marked("mpi/handlers.c", way)));
        if (GetParam().is_hydra()) {
            EXPECT_THAT(ours.err, Has("^Abort\\([0-9]+\\) on node 0.*: (Fatal|I/O) error"));
        }
        shell("rm -r out");
    }
}

TEST_P(invisible_mpi, errno_and_a_pending_dlerror_survive_the_first_call_of_a_function)
{
    if (strverscmp(gnu_get_libc_version(), "2.34") < 0) {
        GTEST_SKIP() << "before glibc 2.34 the message cannot be set aside";
    }
    build_mpi("mpi/handlers.c", "-pthread -ldl");
    EXPECT_THAT(expect_unchanged(ranks(1) + strings{"pending_errors"}).out,
                Has("^errno 1\n/no/such/library.so: .*\ncleared 1$"));
}

TEST_P(invisible_mpi, every_function_in_its_header_is_wrapped_or_known_to_be_local)
{
    write("all.c", "#include <mpi.h>\n");
    const strings declared =
        find_all(shell("OMPI_CC=gcc " + GetParam().tool("mpicc") + " -E all.c"),
                 "\\<P(MPI_[A-Z][a-z0-9_]*) *\\(");
    const strings stubs =
        find_all(shell(std::string("nm -D ") + library), " (P?MPI_[A-Za-z0-9_]+)@");
    const std::set<std::string> wrapped(stubs.begin(), stubs.end());

    EXPECT_GT(declared.size(), 400U);
    for (const std::string &name : declared) {
        const bool is_wrapped = wrapped.count(name) > 0 && wrapped.count("P" + name) > 0;

        EXPECT_NE(is_wrapped, is_local(name)) << name;
    }
}

FOR_EACH_MPI(invisible_mpi);

// What counts as progress does not depend on the MPI.
class healthy_mpi : public invisible_mpi
{
protected:
    void expect_left_alone(const strings &kinds)
    {
        build_mpi("mpi/busy_workers.c", "-pthread");
        const outcome result = run_on_head(
            under_run(strings{"--hang-timeout", "1s", "--on-hang", "abort"} + ranks(3) + kinds));

        EXPECT_EQ(0, result.exit_code);
        EXPECT_EQ("finished\n", result.out + result.err);
    }
};

TEST_P(healthy_mpi, neighbourhood_one_sided_and_file_calls_are_progress)
{
    expect_left_alone({"neighbours", "one_sided", "files"});
}

TEST_P(healthy_mpi, a_thread_that_listens_while_its_rank_works_is_no_hang)
{
    expect_left_alone({"listener"});
}

INSTANTIATE_TEST_SUITE_P(, healthy_mpi, testing::Values(all_mpis()[0]),
                         testing::PrintToStringParamName());

} // namespace
