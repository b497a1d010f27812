// Whom a rank waits for, and which rank is the odd one, in the less common parts of MPI.
#include "support/sampler.h"

namespace
{

class whole_mpi : public sampled_job
{
protected:
    // Each pair is a way of the victim's, and the summary that it must come to.
    void expect_summaries(const std::vector<std::pair<std::string, std::string>> &ways)
    {
        build_politely("mpi/whole_mpi.c");
        for (const auto &[way, pattern] : ways) {
            process job(four_ranks({way}));
            sampler ranks(job, 4);
            std::string summary;

            eventually([&, &wanted = pattern] {
                return !find_all(summary = ranks.sample(), wanted).empty();
            });
            EXPECT_THAT(summary, Has(pattern)) << way;
            kill(job.pid(), SIGTERM);
            job.finish();
        }
    }

    // The summary and the details, from a collector's answer.
    std::string verdict_of(const strings &program)
    {
        const outcome result = run_on_head(under_run(
            strings{"--hang-timeout", "1s", "--on-hang", "abort"} + mpirun(4, "n1:4") + program));

        SCOPED_TRACE(result);
        return query("out/job.json",
                     "'\\n'.join([job['verdict']['summary'], *job['verdict']['details']])");
    }
};

TEST_P(whole_mpi, a_send_and_a_receive_that_differ_only_in_peer)
{
    expect_summaries(
        {{"wrong_destination",
          "^deadlock: rank 1 on n1 sends to a different peer: its message with "
          "tag 7 went to rank 3, .* while rank 2 waits"},
         {"wrong_source", "^deadlock: rank 2 on n1 receives from a different peer: .* from rank 0, "
                          "but has been sent one by rank 1"},
         {"reversed_ring", "^deadlock: ranks 0-3 on n1 receive from different peers"}});
}

TEST_P(whole_mpi, a_message_that_is_left_out_or_that_no_wildcard_takes)
{
    expect_summaries(
        {{"skipped_send", "^deadlock: rank 2 on n1 has gone on to MPI_Barrier without sending a "
                          "message with tag 7 that rank 0 waits for"},
         {"wrong_tag_for_any_source",
          "^deadlock: rank 0 on n1 uses a different tag: ranks 1-3 have "
          "each sent rank 0 a message with tag 1, but .* tag 2"},
         {"probes_and_never_receives", "^hang: "}});
}

TEST_P(whole_mpi, collectives_whose_sizes_do_not_agree)
{
    expect_summaries({{"counts_do_not_pair",
                       "^hang: rank 2 on n1 is still in MPI_Alltoallv #1 on MPI_COMM_WORLD"},
                      {"other_derived_type",
                       "rank 1 on n1 gives MPI_Allgather a different size of datatype than "
                       "ranks 0,2-3: 1 of a type of 8 bytes against 1 of a type of 12"}});
}

TEST_P(whole_mpi, intercommunicators_and_neighbourhoods)
{
    expect_summaries(
        {{"cycle_across_groups", "^deadlock: ranks 2-3 wait for each other"},
         {"skipped_across_groups",
          "^deadlock: rank 3 on n1 .* MPI_Barrier .*the communicator made at [^ ]*" +
              find_all(marked("mpi/whole_mpi.c", "make_bridge"), " (.*)").at(0)},
         {"leaders_differ_in_tag",
          "^deadlock: ranks 0-1 on n1 use different tags in "
          "MPI_Intercomm_create: rank 1 gives tag 6, but rank 0 gives tag 5"},
         {"cycle_on_merged_copy", "^deadlock: ranks 0-1 wait for each other"},
         {"skipped_neighbours", "^deadlock: rank 2 on n1 has not called MPI_Neighbor_allgather"}});
}

TEST_P(whole_mpi, the_calls_of_mpi_4)
{
    expect_summaries(
        {{"skipped_start", "^deadlock: rank 1 on n1 has not called MPI_Start on the persistent "
                           "collective made at "},
         {"unready_partition", "^deadlock: rank 1 on n1 .* has not called MPI_Pready for all"},
         {"large_count_cycle", "^deadlock: ranks 0-1 wait for each other"}});
}

TEST_P(whole_mpi, a_cycle_in_a_job_that_has_only_a_session)
{
    build_politely("mpi/whole_mpi.c");
    EXPECT_THAT(verdict_of({"./case", "session_cycle"}),
                AllOf(Has("^deadlock: ranks 0-1 wait for each other"),
                      Has("MPI_Recv from rank 1, tag 7, on the communicator made at ")));
}

TEST_P(whole_mpi, a_lock_that_is_never_given_back)
{
    build_politely("mpi/whole_mpi.c");
    EXPECT_THAT(
        verdict_of({"./case", "forgotten_unlock"}),
        AllOf(Has("^deadlock: rank 1 on n1 has gone on to MPI_Barrier while it holds a lock"),
              Has("rank 3 on n1 waits in MPI_Win_lock \\(shared lock of rank 3\\)")));
}

TEST_P(whole_mpi, an_epoch_that_is_left_open)
{
    build_politely("mpi/whole_mpi.c");
    EXPECT_THAT(
        verdict_of({"./case", "forgotten_complete"}),
        AllOf(Has("^deadlock: rank 2 on n1 has gone on to MPI_Barrier without calling "
                  "MPI_Win_complete for rank 3"),
              Has("rank 3 on n1 waits in MPI_Win_wait \\(needs MPI_Win_complete in rank 2\\)")));
}

INSTANTIATE_TEST_SUITE_P(, whole_mpi, testing::Values(all_mpis()[1]),
                         testing::PrintToStringParamName());

} // namespace
