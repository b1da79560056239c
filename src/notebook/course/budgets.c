#include "notebook/course/budgets.h"

#include "common/show/show.h"

#include <math.h>
#include <stdlib.h>

static void write_amount(Buf *out, const Measure *measure, double amount) {
    if (measure->source == FROM_ESTIMATE)
        show_time(out, amount / 1000);
    else
        show_count(out, llround(amount));
}

// What a budget allows, and what the answer used.
typedef struct {
    const Budget *budget;
    double used, limit;
    bool kept;
} Score;

static Failure *score_of(const Run *answer, const Run *solution, size_t index, Score *score) {
    const Exercise *exercise = answer->exercise;
    const Budget *budget = &exercise->budgets.at[index];
    const json_t *limit =
        json_array_get((budget->uses_solution ? solution : answer)->limits, index);
    double used = measure_read(budget->measure, answer->report), allowed = json_number_value(limit);
    *score = (Score){budget, used, allowed, measure_within(used, budget->at_least, allowed)};
    if (json_is_number(limit))
        return NULL;
    return failure_new(FAIL_USAGE_ERROR, (Place){&exercise->file, budget->line, 0},
                       limit ? "this limit is not a finite number"
                             : "the check returned early, so this limit was never worked out");
}

static void write_score(Buf *out, const Score *score, const Run *solution) {
    const Budget *budget = score->budget;
    const Measure *measure = budget->measure;
    buf_printf(out, "\n  %s %s: ", score->kept ? "✓" : "✗", measure->words);
    write_amount(out, measure, score->used);
    buf_puts(out, budget->at_least ? " (at least " : " (at most ");
    write_amount(out, measure, score->limit);
    if (budget->uses_solution) {
        buf_puts(out, "; the solution has ");
        write_amount(out, measure, measure_read(measure, solution->report));
    }
    buf_putc(out, ')');
}

// The run without kernels is left out once a rule has been broken, so then it has no line.
static bool applies(const Run *answer, const Budget *budget) {
    const char *name = budget->measure->name;
    if (budget->measure->source == FROM_RERUN)
        return json_object_get(json_object_get(answer->report, "work"), name) != NULL;
    return budget->is_rule || answer->index + 1 == answer->exercise->cases.count;
}

// Once a count is missed, a time that was within its limit has no line. A check's launch is often
// too small to show what the count costs, and a tick beside such a time would tell the student that
// there is nothing to mend.
Failure *budgets_judge(const Run *answer, const Run *solution, Account *account) {
    VEC(Score) scores = {0};
    Failure *failure = NULL;
    for (size_t i = 0; i < answer->exercise->budgets.count && !failure; i++) {
        const Budget *budget = &answer->exercise->budgets.at[i];
        if (!applies(answer, budget))
            continue;
        Score score;
        failure = score_of(answer, solution, i, &score);
        VEC_PUSH(&scores, score);
        if (!score.kept && !account->missed) {
            account->missed = budget;
            account->fact = budget->at_least ? NULL : measure_fact(budget->measure, answer->report);
        }
    }
    for (size_t i = 0; i < scores.count && !failure; i++) {
        const Score *score = &scores.at[i];
        if (!account->missed || !score->kept || score->budget->measure->source != FROM_ESTIMATE)
            write_score(&account->lines, score, solution);
    }
    free(scores.at);
    return failure;
}
