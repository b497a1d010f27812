#include "model/json_outside.h"

#include "model/merge.h"

json_t *ucsd_signalled_to_json(ucsd_job_t *job)
{
    json_t *list = json_array();

    UCSD_FOR_EACH (ucsd_signalled_t, signalled, &job->signalled) {
        json_array_append_new(list, json_pack("{so si so sI so sb}", "ranks",
                                              ucsd_json_ranks(&signalled->ranks), "signal",
                                              signalled->signal, "sender",
                                              ucsd_json_nonzero(signalled->sender), "uid",
                                              (json_int_t)signalled->user, "sender_name",
                                              ucsd_json_text(signalled->sender_name),
                                              "may_be_clean_up", signalled->may_be_clean_up));
    }
    return list;
}

json_t *ucsd_idle_times_to_json(ucsd_job_t *job)
{
    json_t *list = json_array();

    UCSD_FOR_EACH (ucsd_host_t, host, &job->hosts) {
        UCSD_FOR_EACH_RANK (rank, &host->ranks) {
            if (job->ranks[rank].has_idle) {
                json_array_append_new(list, json_pack("{si sI}", "rank", rank, "milliseconds",
                                                      (json_int_t)job->ranks[rank].idle));
            }
        }
    }
    return list;
}

static json_t *shortage_to_json(const ucsd_host_t *host)
{
    const ucsd_shortage_t *shortage = host->shortage;
    json_t *holdings = json_array();

    UCSD_FOR_EACH (const ucsd_holding_t, holding, &shortage->holdings) {
        json_array_append_new(holdings, json_pack("{si sI}", "rank", holding->rank, "bytes",
                                                  (json_int_t)holding->bytes));
    }
    return json_pack("{so so so so so so}", "host", ucsd_json_text(host->name), "counter",
                     ucsd_json_text(shortage->counter), "limit",
                     ucsd_json_nonzero((json_int_t)shortage->limit), "peak",
                     ucsd_json_nonzero((json_int_t)shortage->peak), "node_total",
                     ucsd_json_nonzero((json_int_t)shortage->node_total), "holdings", holdings);
}

json_t *ucsd_shortages_to_json(ucsd_job_t *job)
{
    json_t *list = json_array();

    UCSD_FOR_EACH (const ucsd_host_t, host, &job->hosts) {
        if (host->shortage != NULL) {
            json_array_append_new(list, shortage_to_json(host));
        }
    }
    return list;
}

static void read_signalled(ucsd_job_t *job, const json_t *item)
{
    ucsd_signalled_t signalled = {
        .ranks = ucsd_json_get_ranks(item, "ranks", ucsd_job_rank_limit(job), &job->scratch),
        .signal = ucsd_json_get_int(item, "signal", 0),
        .sender = ucsd_json_get_int(item, "sender", 0),
        .user = (uid_t)ucsd_json_get_count(item, "uid"),
        .sender_name = ucsd_json_get_text(item, "sender_name"),
        .may_be_clean_up = ucsd_json_get_flag(item, "may_be_clean_up")};

    if (signalled.ranks.count > 0 && signalled.signal > 0 && signalled.signal <= UCSD_SIGNAL_MAX) {
        ucsd_job_add_signalled(job, &signalled);
    }
    ucsd_arena_reset(&job->scratch);
}

static void read_shortage(ucsd_job_t *job, const json_t *item)
{
    ucsd_shortage_t *shortage = UCSD_NEW(&job->arena, ucsd_shortage_t);

    shortage->counter = ucsd_json_keep_text(item, "counter", &job->arena) ?: "an unknown file";
    shortage->limit = ucsd_json_get_count(item, "limit");
    shortage->peak = ucsd_json_get_count(item, "peak");
    shortage->node_total = ucsd_json_get_count(item, "node_total");
    UCSD_JSON_FOR_EACH (entry, item, "holdings") {
        ucsd_holding_t *holding = UCSD_NEW(&job->arena, ucsd_holding_t);

        *holding = (ucsd_holding_t){ucsd_json_get_int(entry, "rank", -1),
                                    ucsd_json_get_count(entry, "bytes")};
        if (holding->rank >= 0 && holding->rank < ucsd_job_rank_limit(job)) {
            ucsd_list_add(&shortage->holdings, &job->arena, holding);
        }
    }
    ucsd_job_host(job, ucsd_json_get_text(item, "host") ?: "unknown")->shortage = shortage;
}

void ucsd_outside_from_json(ucsd_job_t *job, const json_t *document)
{
    UCSD_JSON_FOR_EACH (item, document, "signalled") {
        read_signalled(job, item);
    }
    UCSD_JSON_FOR_EACH (item, document, "shortages") {
        read_shortage(job, item);
    }
    UCSD_JSON_FOR_EACH (item, document, "idle") {
        int rank = ucsd_json_get_int(item, "rank", -1);

        if (rank >= 0 && rank < job->rank_count && !job->ranks[rank].has_idle) {
            job->ranks[rank].idle =
                (ucsd_time_t)UCSD_MIN(ucsd_json_get_count(item, "milliseconds"), INT_MAX);
            job->ranks[rank].has_idle = true;
        }
    }
}
