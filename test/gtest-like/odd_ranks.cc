// The rank that went another way, and what it did differently.
#include "support/cluster.h"

namespace
{

class odd_rank : public cluster
{
protected:
    // "KIND SUSPECTS CAUSE", the summary and the details, a line each.
    std::string verdict_of(const std::string &way, const std::string &hosts = "n1:4")
    {
        shell("rm -rf out");
        const outcome result =
            run_on_head(under_run(strings{"--hang-timeout", "1s", "--on-hang", "abort"} +
                                  mpirun(4, hosts) + strings{"./case", way}));

        SCOPED_TRACE(result);
        return query("out/job.json",
                     "'\\n'.join(['%(kind)s %(suspects)s %(cause)s' % job['verdict'], "
                     "job['verdict']['summary'], *job['verdict']['details']])");
    }

    // The same for what goes wrong at once, so that no time-out can come first.
    std::string failure_of(const std::string &way)
    {
        shell("rm -rf out");
        const outcome result = run_on_head(under_run(mpirun(4, "n1:4") + strings{"./case", way}));

        SCOPED_TRACE(result);
        return query("out/job.json",
                     "'\\n'.join([job['verdict']['summary'], *job['verdict']['details']])");
    }

    void build_victim(const std::string &flags = "")
    {
        build_mpi("mpi/odd_ranks.c", "-pthread " + flags);
    }

    static std::string line_of(const std::string &label, const char *file = "mpi/odd_ranks.c")
    {
        return find_all(marked(file, label), " (.*)").at(0);
    }
};

TEST_P(odd_rank, a_skipped_sum_is_traced_to_the_caller_of_its_helper)
{
    build_victim(GetParam().is_hydra() ? "-O0" : "-O2"); // with and without frame pointers
    EXPECT_THAT(
        verdict_of("skipped_sum", "n1:2,n2:2"),
        AllOf(Has("^deadlock 2 collective-mismatch"),
              HasSubstr("rank 2 on n2 calls MPI_Barrier while ranks 0-1,3 call MPI_Allreduce"),
              Has("parted at #2, where rank 2 seems to have skipped MPI_Allreduce, in .*" +
                  line_of("sum") + ".*called from .*" + line_of("skipped_sum"))));
}

TEST_P(odd_rank, a_skipped_sum_is_traced_through_the_fortran_binding)
{
    REQUIRE("gfortran");
    build_mpi("mpi/skipped_sum.f90");
    EXPECT_THAT(verdict_of("-"), AllOf(Has("^deadlock 2 early-finalize"),
                                       Has("skipped MPI_Allreduce, .*" +
                                           line_of("skipped_sum", "mpi/skipped_sum.f90"))));
}

TEST_P(odd_rank, a_failed_call_shows_its_arguments_and_the_wrong_one)
{
    build_victim();
    EXPECT_THAT(
        failure_of("rank_out_of_range"),
        HasSubstr("rank 4 is out of range, since the communicator has ranks 0-3 (count = 3, "
                  "datatype = MPI_INT, rank = 4, tag = 7, comm = MPI_COMM_WORLD)"));
    EXPECT_THAT(failure_of("negative_count"),
                Has("its count is negative \\(buf = 0x[0-9a-f]+, count = -2, .* root = 0"));
}

TEST_P(odd_rank, the_error_that_it_has_printed_is_quoted)
{
    build_victim();
    EXPECT_THAT(verdict_of("complains_and_leaves", "n1:2,n2:2"),
                AllOf(Has("^deadlock 2 "),
                      HasSubstr("\nRank 2 last printed: \"error: cell 17 is inverted\"\n"),
                      Not(HasSubstr("GPU"))));
}

FOR_EACH_MPI(odd_rank);

// What does not depend on the MPI runs on the one that starts and ends fastest.
class odd_rank_on_one_mpi : public odd_rank
{
protected:
    void SetUp() override
    {
        odd_rank::SetUp();
        if (!IsSkipped()) {
            build_victim();
        }
    }
};

TEST_P(odd_rank_on_one_mpi, the_one_that_has_freed_a_communicator_in_use_is_named)
{
    EXPECT_THAT(verdict_of("frees_early"),
                Has("^(hang|deadlock): [^0-9]*rank 1 on n1 .*MPI_Barrier"));
}

TEST_P(odd_rank_on_one_mpi, an_error_in_an_innocent_rank_is_blamed_on_the_other_count)
{
    EXPECT_THAT(
        failure_of("other_count"),
        AllOf(Has("^rank 0 on n1 gives MPI_Bcast a different count than ranks? .*: 6 MPI_INT "
                  "against 1 MPI_INT"),
              Has("^As a result, rank.*truncated")));
}

TEST_P(odd_rank_on_one_mpi, a_share_that_is_awaited_and_not_sent)
{
    EXPECT_THAT(verdict_of("sends_no_share"),
                HasSubstr("Rank 2 sends 0 bytes (0 MPI_INT) to rank 0, which expects 8 bytes"));
}

TEST_P(odd_rank_on_one_mpi, a_broadcast_that_the_others_await_in_a_receive)
{
    EXPECT_THAT(verdict_of("broadcasts_alone"),
                AllOf(Has("^deadlock: rank 0 on n1 has called MPI_Bcast .*" +
                          line_of("broadcasts_alone") + ".*, and ranks 1-3 have not"),
                      HasSubstr("a receive does not match it")));
}

TEST_P(odd_rank_on_one_mpi, another_root)
{
    EXPECT_THAT(verdict_of("other_root"),
                AllOf(Has("^(deadlock|hang) 3 collective-mismatch"),
                      HasSubstr("a different root than ranks 0-2: 3 against 0")));
}

TEST_P(odd_rank_on_one_mpi, another_communicator_is_called_by_the_line_that_made_it)
{
    EXPECT_THAT(
        verdict_of("other_comm"),
        AllOf(Has("^deadlock 3 communicator-mismatch"),
              Has("than ranks 0-2: on the communicator made at [^ ]*" + line_of("other_comm"))));
}

TEST_P(odd_rank_on_one_mpi, a_message_on_another_communicator)
{
    EXPECT_THAT(verdict_of("message_on_other_comm"),
                AllOf(Has("^deadlock 1-2 "),
                      HasSubstr("tag 7 on MPI_COMM_WORLD, but rank 2 waits for it on halo")));
}

TEST_P(odd_rank_on_one_mpi, a_message_that_was_never_received)
{
    EXPECT_THAT(verdict_of("left_over"),
                AllOf(Has("^deadlock 1 early-finalize"),
                      HasSubstr("Rank 1 has not received a message with tag 5 that rank 0 sent")));
}

TEST_P(odd_rank_on_one_mpi, a_skipped_fence)
{
    EXPECT_THAT(
        verdict_of("skipped_fence"),
        AllOf(Has("^deadlock 1 "), Has("has not called MPI_Win_fence on the window made at [^ ]*" +
                                       line_of("skipped_fence"))));
}

TEST_P(odd_rank_on_one_mpi, polling_that_completes_nothing_new_is_no_progress)
{
    EXPECT_THAT(verdict_of("spins_on_window"),
                HasSubstr("waits for rank 2 on n1, which polls with MPI_Win_sync"));
    EXPECT_THAT(verdict_of("polls_a_finished_request"),
                AllOf(Has("^hang 0-3 "), HasSubstr("MPI_Irecv from rank 1, tag 9")));
}

TEST_P(odd_rank_on_one_mpi, what_an_awaited_rank_does_outside_mpi)
{
    EXPECT_THAT(verdict_of("reads_a_fifo"),
                Has("^Rank 2 is blocked in read\\(\\) on /.*/stuck.fifo"));
    EXPECT_THAT(
        verdict_of("joins_a_stuck_thread"),
        Has("^Rank 2 waits for a lock or for another thread.\n  another of its threads is in .*" +
            line_of("assemble")));
}

TEST_P(odd_rank_on_one_mpi, an_error_that_was_returned_just_before_a_crash)
{
    EXPECT_THAT(failure_of("returned_error"),
                Has("returned an error to rank 2: MPI_Wait: .*truncated.* 512 bytes .*MPI_Irecv"));
}

TEST_P(odd_rank_on_one_mpi, an_abort_with_code_0)
{
    EXPECT_THAT(failure_of("aborts_with_0"), Has("^rank 1 .*MPI_Abort"));
}

INSTANTIATE_TEST_SUITE_P(, odd_rank_on_one_mpi, testing::Values(all_mpis()[1]),
                         testing::PrintToStringParamName());

} // namespace
