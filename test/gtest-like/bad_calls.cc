// What a verdict says of an MPI call that has failed.
#include "support/cluster.h"

namespace
{

class bad_call : public cluster
{
protected:
    void SetUp() override
    {
        cluster::SetUp();
        if (!IsSkipped()) {
            build_mpi("mpi/bad_calls.c");
        }
    }

    // The summary and the details, a line each.
    std::string verdict_of(const strings &way, const strings &environment = {})
    {
        shell("rm -rf out");
        const outcome result =
            run_on_head(under_run(mpirun(4, "n1:2,n2:2") + strings{"./case"} + way), environment);

        SCOPED_TRACE(result);
        return query("out/job.json",
                     "'\\n'.join([job['verdict']['summary'], *job['verdict']['details']])");
    }
};

TEST_P(bad_call, a_message_that_is_too_long_gets_its_sender_and_both_sizes)
{
    const std::string room = ", and rank 2 has room for 800 bytes (100 MPI_DOUBLE).";

    EXPECT_THAT(verdict_of({"long_message"}),
                AllOf(HasSubstr("\nRank 1 has sent 960 bytes (120 MPI_DOUBLE) with tag 7" + room),
                      Not(HasSubstr("2400"))));
    EXPECT_THAT(
        verdict_of({"long_halo"}),
        AllOf(HasSubstr("\nRank 1 has sent 960 bytes (12 of a derived type) with tag 0" + room),
              Not(HasSubstr("Rank 3 has sent"))));
    EXPECT_THAT(verdict_of({"long_exchange"}),
                HasSubstr("\nRank 1 has sent 960 bytes (120 MPI_DOUBLE) with tag 0" + room));
}

TEST_P(bad_call, a_share_of_a_collective_that_is_too_large_gets_them_too)
{
    EXPECT_THAT(verdict_of({"large_share"}),
                AllOf(HasSubstr("\nRank 1 sends 96 bytes (12 MPI_DOUBLE) to rank 3, which expects "
                                "80 bytes (10 MPI_DOUBLE)."),
                      Not(HasSubstr("room for")), Not(HasSubstr("differs"))));
    EXPECT_THAT(verdict_of({"large_swap"}),
                HasSubstr("\nRank 3 sends 56 bytes (7 MPI_DOUBLE) to rank 1, which expects 40"));
}

// One MPI returns an error for these, and the other may crash.
TEST_P(bad_call, a_handle_is_traced_to_why_it_is_invalid)
{
    EXPECT_THAT(verdict_of({"left_out"}),
                Has("^rank 3 .*MPI_Comm_split has left this rank out, and given it MPI_COMM_NULL"));
    EXPECT_THAT(verdict_of({"freed_comm"}), Has("MPI_Barrier.*its comm was freed"));
    EXPECT_THAT(read_file(path("out/job.txt")), Not(HasSubstr("an allocation that failed")));
    EXPECT_THAT(verdict_of({"uncommitted"}),
                HasSubstr(GetParam().is_hydra()
                              ? "Invalid datatype: Datatype has not been committed"
                              : "check that MPI_Type_commit was called"));
}

TEST_P(bad_call, a_crash_inside_a_call_shows_its_arguments)
{
    EXPECT_THAT(verdict_of({"unreadable_buffer"}),
                Has("^The call was MPI_Allreduce \\(sendbuf = 0x[0-9a-f]+000, .* count = 10, "
                    "datatype = MPI_DOUBLE, op = MPI_SUM, comm = MPI_COMM_SELF\\)\\.$"));
    EXPECT_THAT(verdict_of({"in_place_off_root"}),
                HasSubstr("only the root may pass MPI_IN_PLACE"));
}

FOR_EACH_MPI(bad_call);

using bad_call_on_one_mpi = bad_call;

TEST_P(bad_call_on_one_mpi, an_error_that_was_returned_gets_the_sizes_when_the_rank_gives_up)
{
    EXPECT_THAT(verdict_of({"long_message", "returns"}),
                AllOf(Has("^rank 2 on n2 gave up"), Has("^Rank 1 has sent 960 bytes")));
}

TEST_P(bad_call_on_one_mpi, a_receive_that_has_overrun_the_stack_is_named)
{
    build_mpi("mpi/bad_calls.c", "-w -fstack-protector-all");
    EXPECT_THAT(verdict_of({"small_buffer"}),
                Has("^Its last MPI call was MPI_Recv from rank 1, tag 7, on MPI_COMM_WORLD"));
}

TEST_P(bad_call_on_one_mpi, a_reason_that_repeats_its_class_takes_its_place)
{
    EXPECT_THAT(verdict_of({"wrong_root"}),
                HasSubstr("MPI_Bcast: Invalid root (value given was 4);"));
}

TEST_P(bad_call_on_one_mpi, communicators_that_are_never_freed_are_counted)
{
    EXPECT_THAT(verdict_of({"leaked_comms"}),
                Has("this rank has made [0-9]{4,} communicators that it has not freed"));
}

TEST_P(bad_call_on_one_mpi, no_argument_is_shown_if_values_are_off)
{
    EXPECT_THAT(verdict_of({"long_message"}, {"UCS_REPORT_VARIABLES=off"}),
                AllOf(Has("MPI_Recv: .*truncated"), Not(Has("count|bytes"))));
    EXPECT_THAT(verdict_of({"unreadable_buffer"}, {"UCS_REPORT_VARIABLES=off"}),
                AllOf(Has("inside MPI_Allreduce"), Not(Has("count"))));
}

INSTANTIATE_TEST_SUITE_P(, bad_call_on_one_mpi, testing::Values(all_mpis()[1]),
                         testing::PrintToStringParamName());

} // namespace
