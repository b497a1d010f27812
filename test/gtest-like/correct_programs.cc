// No correct program is called a deadlock, wherever one of its ranks is slow; and in one that is
// wrong in one rank, that rank is named.
#include "support/sampler.h"

namespace
{

int setting(const char *name, int otherwise)
{
    return getenv(name) != nullptr ? std::stoi(getenv(name)) : otherwise;
}

class correct_programs : public sampled_job
{
};

// For a longer run, set UCSD_TEST_PROGRAMS to their number, and UCSD_TEST_SEED to the first seed.
TEST_P(correct_programs, none_is_called_a_deadlock_and_only_the_slow_rank_is_blamed)
{
    constexpr int programs_per_job = 10; // so that a job stays within its deadline
    const int first = setting("UCSD_TEST_SEED", 1);
    const int end = first + setting("UCSD_TEST_PROGRAMS", 3);
    int hangs = 0;

    build_politely("mpi/programs.c");
    for (int start = first; start < end; start += programs_per_job) {
        const int count = std::min(programs_per_job, end - start);
        process job(
            on_head(strings{"sh", "-c", "echo $$ > pid; exec \"$@\"", "sh"} +
                        under_run({GetParam().tool("mpirun"), GetParam().hosts_flag, "n1:4", "-n",
                                   "4", "./case", std::to_string(start), std::to_string(count)}),
                    {"OMPI_MCA_mpi_yield_when_idle=1", "OMPI_MCA_hwloc_base_binding_policy=none",
                     own_windows}));

        for (int seed = start; seed < start + count; seed++) {
            const std::string slow_rank = job.await("slow " + std::to_string(seed) + " ([0-9]+)\n");
            const outcome seen =
                run_on_head({"sh", "-c", command + std::string(" stacks --job $(cat pid)")});

            SCOPED_TRACE("seed " + std::to_string(seed));
            ASSERT_EQ(0, seen.exit_code) << seen;
            EXPECT_THAT(seen.out, Not(HasSubstr("deadlock")));
            for (const std::string &blamed : find_all(seen.out, "waits for ranks? ([-,0-9]+) on")) {
                EXPECT_EQ(slow_rank, blamed) << seen;
                hangs++;
            }
            write("go." + std::to_string(seed), "");
        }
        const outcome result = job.finish();
        ASSERT_EQ(0, result.exit_code) << result;
    }
    EXPECT_GT(hangs, 0) << "no sample found the job waiting";
}

// Readings that follow each other at once also catch the states that ranks only pass through.
TEST_P(correct_programs, no_two_readings_show_a_deadlock)
{
    constexpr int programs_per_job = 100;
    const int first = setting("UCSD_TEST_SEED", 1);
    const int end = first + setting("UCSD_TEST_PROGRAMS", 30);
    int hangs = 0;

    build_politely("mpi/programs.c");
    for (int start = first; start < end; start += programs_per_job) {
        const int count = std::min(programs_per_job, end - start);
        process job(four_ranks({std::to_string(start), std::to_string(count)}));
        sampler ranks(job, 4);

        for (int seed = start; seed < start + count; seed++) {
            std::string summary;

            ASSERT_NE("", job.await("slow " + std::to_string(seed) + " ([0-9]+)\n"));
            do {
                summary = ranks.sample();
                ASSERT_THAT(summary, Not(HasSubstr("deadlock"))) << "seed " << seed;
            } while (!ranks.is_still());
            hangs += summary.rfind("hang", 0) == 0;
            write("go." + std::to_string(seed), "");
        }
        const outcome result = job.finish();
        ASSERT_EQ(0, result.exit_code) << result;
    }
    EXPECT_GT(hangs, (end - first) / 2) << "few readings found the job waiting";
    RecordProperty("hangs", hangs);
}

FOR_EACH_MPI(correct_programs);

class planted_mistakes : public sampled_job
{
};

// A wrong tag may be at either end, so both are named.
TEST_P(planted_mistakes, the_rank_that_made_it_is_the_suspect)
{
    const int first = setting("UCSD_TEST_SEED", 1);
    int failed = 0;
    int found = 0;

    build_politely("mpi/planted.c");
    for (int seed = first; seed < first + setting("UCSD_TEST_PROGRAMS", 2); seed++) {
        shell("rm -rf out");
        const outcome result =
            run_on_head(under_run(strings{"--hang-timeout", "1s", "--on-hang", "abort"} +
                                  mpirun(4, "n1:4") + strings{"./case", std::to_string(seed)}));
        if (result.exit_code == 0) {
            continue;
        }

        const std::string mistake = find_all(result.out, "planted in (.*)").at(0);
        const std::string suspects = query("out/job.json", "job['verdict']['suspects']");
        const bool is_named =
            mistake.find("OTHER_TAG") != std::string::npos
                ? suspects.size() == 3 && suspects.find(mistake[0]) != std::string::npos
                : suspects == mistake.substr(0, 1);

        failed++;
        found += is_named;
        if (!is_named) {
            std::cout << "seed " << seed << ", planted in " << mistake << result;
        }
    }
    std::cout << "The rank was found in " << found << " of " << failed << " failed jobs.\n";
    EXPECT_GT(failed, 0);
    EXPECT_GE(100 * found, 95 * failed);
}

INSTANTIATE_TEST_SUITE_P(, planted_mistakes, testing::Values(all_mpis()[1]),
                         testing::PrintToStringParamName());

} // namespace
