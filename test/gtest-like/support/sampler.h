// The verdict on a running MPI job of this node, as `stacks --job` would give it, but without
// stacks and within milliseconds. Each rank prints "rank RANK is pid PID".
#pragma once

#include "cluster.h"

#define _Static_assert static_assert // NOLINT: what C++ calls it
extern "C" {
#include "analyze/conclude.h"
#include "capture/unstopped.h"
#include "model/merge.h"
}

class sampled_job : public cluster
{
protected:
    // Open MPI 4's other kinds of window fail if two halves of a job make one at the same time.
    static constexpr const char *own_windows = "OMPI_MCA_osc=pt2pt";

    // The library's name makes its frames count as the transport's, and not as a callback.
    void build_politely(const std::string &victim) const
    {
        build_mpi("mpi/polite.c", "-D_GNU_SOURCE -shared -fPIC -ldl -o libucp.polite.so");
        build_mpi(victim, "-Wl,--no-as-needed " + path("libucp.polite.so"));
    }

    // Starts ./case with the library, on four ranks that share memory.
    launch four_ranks(const strings &arguments) const
    {
        const strings options = GetParam().is_hydra()
                                    ? strings{}
                                    : strings{"--oversubscribe", "--bind-to",           "none",
                                              "--mca",           "mpi_yield_when_idle", "1"};

        return in_directory(strings{GetParam().tool("mpirun")} + options +
                                strings{"-n", "4", "env", preload, "./case"} + arguments,
                            {"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                             "OMPI_MCA_btl=^tcp", own_windows, "UCX_TLS=self,sm"});
    }
};

class sampler
{
public:
    sampler(process &job, int ranks)
    {
        for (int rank = 0; rank < ranks; rank++) {
            m_pids.push_back(
                std::stoi("0" + job.await("rank " + std::to_string(rank) + " is pid ([0-9]+)\n")));
        }
        m_config.report_detail = UCSD_DETAIL_NORMAL;
        ucsd_job_init(&m_job, &m_config);
    }

    sampler(const sampler &) = delete;
    sampler &operator=(const sampler &) = delete;

    ~sampler()
    {
        ucsd_job_release(&m_job);
    }

    // Read the ranks, and judge them against the reading before. Returns the summary.
    std::string sample()
    {
        ucsd_job_t earlier = m_job;

        ucsd_job_init(&m_job, &m_config);
        for (size_t rank = 0; rank < m_pids.size(); rank++) {
            ucsd_record_t record;

            ucsd_record_init(&record);
            record.identity.rank = static_cast<int>(rank);
            record.identity.size = static_cast<int>(m_pids.size());
            strcpy(record.identity.host, "n1");
            EXPECT_TRUE(ucsd_capture_unstopped(&record, m_pids[rank], &m_job.resolver));
            if (record.threads.count > 0) {
                ucsd_job_add_process(&m_job, &record);
            }
            ucsd_record_release(&record);
        }
        ucsd_job_compare(&m_job, &earlier, UCSD_SECOND);
        ucsd_job_release(&earlier);
        ucsd_job_conclude(&m_job);
        return m_job.verdict.summary;
    }

    // Whether no rank has entered or left a call between the last two readings.
    bool is_still() const
    {
        return std::all_of(m_job.ranks, m_job.ranks + m_job.rank_count,
                           [](const ucsd_rank_t &rank) { return rank.is_still; });
    }

private:
    std::vector<pid_t> m_pids;
    ucsd_config_t m_config{};
    ucsd_job_t m_job{};
};
