// The worker's half of %check: runs an exercise's cases, and judges and measures each.
// common/protocol/trial.h says what it is asked, and what it tells the other half.
#include "warpbook/exercise_abi.h"

#include "common/base/text.h"
#include "common/exercise/exercise.h"
#include "common/protocol/trial.h"
#include "device/profile/work.h"
#include "device/runtime/buffers.h"
#include "device/runtime/host.h"
#include "worker/run/run.h"
#include "worker/trial/data.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

enum { SEARCHED_LAUNCHES = 8 };

typedef struct {
    double (*formula)(void *captured, double solution);
    void *captured;
} Limit;

static struct {
    void (*one_case)(const int *sizes);
    const json_t *budgets;
    TrialPurpose purpose;
    uint64_t random;
    size_t skipped_launches;
    VEC(Limit) limits; // that the running case has given
} trial;

// SplitMix64.
double wb_check_random(void) {
    uint64_t bits = trial.random += 0x9E3779B97F4A7C15ULL;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL;
    return ldexp((double)((bits ^ bits >> 31) >> 11), -53);
}

void wb_check_limit(double (*formula)(void *captured, double solution), void *captured) {
    VEC_PUSH(&trial.limits, (Limit){formula, captured});
}

// ---- The budgets

static const Measure *measure_of(size_t budget) {
    return measure_named(text_field(json_array_get(trial.budgets, budget), "measure", ""));
}

static bool budget_is(size_t budget, const char *flag) {
    return json_is_true(json_object_get(json_array_get(trial.budgets, budget), flag));
}

static bool needs(MeasureSource source, bool last) {
    for (size_t i = 0; i < json_array_size(trial.budgets); i++)
        if (measure_of(i)->source == source && (last || budget_is(i, "is_rule")))
            return true;
    return false;
}

// Counts are whole, and so are their limits. A limit that is no number becomes null.
static json_t *work_out_limits(const json_t *report) {
    json_t *limits = json_array();
    for (size_t i = 0; i < trial.limits.count && i < json_array_size(trial.budgets); i++) {
        const Limit *each = &trial.limits.at[i];
        double limit = each->formula(each->captured, measure_read(measure_of(i), report));
        limit = measure_of(i)->source == FROM_ESTIMATE ? limit : round(limit);
        json_array_append_new(limits, isfinite(limit) ? json_real(limit) : json_null());
    }
    return limits;
}

static bool keeps_the_rules(const json_t *report, const json_t *limits) {
    for (size_t i = 0; i < json_array_size(trial.budgets); i++)
        if (budget_is(i, "is_rule") &&
            !measure_within(measure_read(measure_of(i), report), budget_is(i, "at_least"),
                            json_number_value(json_array_get(limits, i))))
            return false;
    return true;
}

// ---- One case

static void tell(json_t *news) {
    host_display(DISPLAY_NEW, json_pack("{so}", "trial", news));
}

static json_int_t memory_in_use(void) {
    size_t used = 0, total = 0;
    rt_memory_info(&used, &total);
    return (json_int_t)used;
}

// Each case is a cell of its own to the runtime, and so has its own report. Returns that, and
// takes `options`.
static json_t *run_case(const json_t *sizes, json_t *options) {
    static json_t *kept; // the runtime borrows them, even if the case is cut short
    json_decref(kept);
    kept = options;
    Case numbers = {0};
    for (size_t i = 0; i < json_array_size(sizes) && i < EXERCISE_MAX_SIZES; i++)
        numbers.size[i] = (int)json_integer_value(json_array_get(sizes, i));
    trial.limits.count = 0;

    rt_cell_begin(options);
    trial.one_case(numbers.size);
    json_t *report = NULL;
    host_defer(rt_cell_end(true, &report));
    report = report ? report : json_object();
    json_object_set_new(report, "work", work_measures());
    rt_cell_begin(run_options());
    return report;
}

// %%watch must meet the mistakes that the verdict did, to draw the warp that made them.
static json_t *view_options(void) {
    json_t *options = json_deep_copy(json_object_get(run_options(), "view"));
    if (json_object_get(options, "watch"))
        json_object_update_new(options,
                               json_pack("{ss sb}", "sanitize", "full", "strict_barriers", true));
    return options;
}

static json_t *options_for(bool last) {
    bool judges = trial.purpose == TRIAL_ANSWER;
    if (trial.purpose == TRIAL_VIEW)
        return view_options();
    return json_pack("{ss sb ss* ss* sb}", "sanitize", judges ? "full" : "off", "strict_barriers",
                     judges, "work", needs(FROM_WORK, last) ? "measure" : NULL, "observe",
                     needs(FROM_PROFILE, last) ? "profile" : NULL, "timeline",
                     needs(FROM_TIMELINE, last));
}

// Returns whether to go on to the next.
static bool try_case(const json_t *sizes, bool last) {
    json_int_t in_use = memory_in_use();
    json_t *report = run_case(sizes, options_for(last));
    if (!run_has_failed() && trial.purpose != TRIAL_VIEW)
        host_defer(data_judge());
    bool is_empty = data_wants_nothing();
    data_free_device();
    json_t *leak = json_pack("{sI}", "value", memory_in_use() - in_use);
    json_object_set_new(json_object_get(report, "work"), "leaked_bytes", leak);
    json_t *limits = work_out_limits(report);
    WrongPlace wrong = data_wrong_place();
    data_reset();
    bool good = !run_has_failed() && keeps_the_rules(report, limits);
    tell(json_pack("{so so sb sb s[II]}", "report", report, "limits", limits, "right",
                   !run_has_failed(), "empty", is_empty, "wrong", (json_int_t)wrong.array,
                   (json_int_t)wrong.element));
    return good;
}

// A host that has the answer sends it to the first kernels, and searching memory is slow.
static void in_place_of_kernel(const Sim *sim) {
    if (trial.skipped_launches++ >= SEARCHED_LAUNCHES)
        return;
    for (size_t i = 0; i < sim_region_count(sim); i++) {
        const SimRegion *region = sim_region_at(sim, i);
        if (region->host)
            data_find_answers(region->host, region->size);
    }
}

// What is still right when the kernels do nothing was not their work. Nor is an answer that is
// then found on the device, waiting for a kernel to pass it on.
static void try_without_kernels(const json_t *sizes) {
    work_replace_kernels(in_place_of_kernel);
    json_decref(run_case(sizes, json_pack("{ss}", "sanitize", "off")));
    work_replace_kernels(NULL);
    tell(json_pack("{s{s{sI}}}", "work", "host_results", "value", (json_int_t)data_count_done()));
}

void wb_check_run(void (*one_case)(const int *sizes)) {
    const json_t *options = run_options(), *cases = json_object_get(options, "cases");
    size_t count = json_array_size(cases);
    trial.one_case = one_case;
    trial.budgets = json_object_get(options, "budgets");
    trial.purpose = (TrialPurpose)json_integer_value(json_object_get(options, "purpose"));
    trial.random = (uint64_t)json_integer_value(json_object_get(options, "seed"));
    data_reset();
    json_int_t array = 0, element = 0;
    json_unpack(json_object_get(options, "wrong"), "[II]", &array, &element);
    data_expect_wrong((WrongPlace){(size_t)array, (size_t)element});
    uint64_t seed = 0;
    for (size_t i = 0; i < count; i++) {
        seed = trial.random;
        tell(json_pack("{sI sI}", "case", (json_int_t)i, "seed", (json_int_t)seed));
        if (!try_case(json_array_get(cases, i), i + 1 == count))
            return;
    }
    trial.random = seed;
    if (trial.purpose == TRIAL_ANSWER && needs(FROM_RERUN, true))
        try_without_kernels(json_array_get(cases, count - 1));
}
