// The kernel process's half of %check: has the answer tried, and the solution beside it, and words
// the verdict.
#include "notebook/course/verdict.h"

#include "common/base/text.h"
#include "common/show/show.h"
#include "notebook/course/budgets.h"

#include <stdlib.h>

enum { LISTED_LAUNCHES = 3 };

typedef struct {
    const MagicCall *call;
    const Exercise *exercise;
    long long seed;
    json_t *definition; // the student's, as session_names gives it
    Run answer, solution;
} Attempt;

// ---- Failures

// At the magic's line, which is not worth quoting.
static Failure *check_failed(const Attempt *attempt) {
    Failure *failure =
        failure_new(FAIL_CHECK_FAILED, attempt->call->place, "%s ", attempt->exercise->name);
    buf_truncate(&failure->detail, 0);
    return failure;
}

// The declaration of the exercise's function in `code`, up to its body; "" if there is none.
static char *head_in(const char *code, const char *name) {
    char *call = mem_printf(" %s(", name);
    const char *start = strstr(code, call);
    free(call);
    while (start && start > code && start[-1] != '\n')
        start--;
    return mem_strndup(start ? start : "", start ? strcspn(start, "{") : 0);
}

static bool same_but_for_spaces(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, " \t\n");
        b += strspn(b, " \t\n");
        if (!*a || *a != *b)
            return *a == *b;
    }
}

static void note_older_format(const Exercise *exercise, Failure *cause) {
    for (size_t i = 0; i < exercise->budgets.count && exercise->version == 1; i++) {
        char *place =
            mem_printf("%s, line %d:", exercise->file.label, exercise->budgets.at[i].line);
        if (text_starts(buf_text(&cause->evalue), place))
            failure_note(cause, "A budget can use `solution` and the check's variables only if the "
                                "first line is `warpbook exercise 2`.");
        free(place);
    }
}

// The compiler's words would be about our code, if the student has changed the parameters.
static Failure *explain_not_run(const Attempt *attempt, Failure *cause) {
    const char *theirs = text_field(attempt->definition, "summary", "");
    const char *starter = attempt->exercise->starter;
    char *ours = head_in(starter ? starter : "", attempt->exercise->name);
    if (cause->kind == FAIL_COMPILE_ERROR && *ours && !same_but_for_spaces(ours, theirs) &&
        text_starts(buf_text(&cause->evalue), attempt->exercise->file.label)) {
        failure_free(cause);
        cause = check_failed(attempt);
        buf_puts(&cause->evalue,
                 "cannot be called as the task says; keep the starter's parameters");
        failure_note(cause, "The starter has:\n  %s\nYours, from %s, is:\n  %s", ours,
                     text_field(attempt->definition, "label", ""), theirs);
    }
    note_older_format(attempt->exercise, cause);
    free(ours);
    return cause;
}

static void note_printed(Failure *failure, const Buf *printed) {
    if (!printed->length)
        return;
    buf_puts(&failure->detail, "It printed:\n");
    text_add_utf8(&failure->detail, printed->data, printed->length, true);
    buf_puts(&failure->detail, printed->length == RUN_MAX_PRINTED_BYTES ? "...\n"
                               : text_ends(printed->data, "\n")         ? ""
                                                                        : "\n");
}

static void write_shape(Buf *out, const json_t *shape) {
    json_int_t x = 1, y = 1, z = 1;
    json_unpack((json_t *)shape, "[III]", &x, &y, &z);
    if (z > 1)
        buf_printf(out, "dim3(%lld, %lld, %lld)", x, y, z);
    else if (y > 1)
        buf_printf(out, "dim3(%lld, %lld)", x, y);
    else
        buf_printf(out, "%lld", x);
}

static void note_launches(Failure *failure, const json_t *report) {
    const json_t *rows = json_object_get(report, "launches");
    Buf *out = &failure->detail;
    for (size_t i = 0, listed = 0; i < json_array_size(rows) && listed < LISTED_LAUNCHES; i++) {
        const json_t *row = json_array_get(rows, i);
        json_int_t count = json_integer_value(json_object_get(row, "count"));
        if (!json_object_get(row, "grid"))
            continue;
        listed++;
        buf_printf(out, "Launched as %s<<<", text_field(row, "kernel", ""));
        write_shape(out, json_object_get(row, "grid"));
        buf_puts(out, ", ");
        write_shape(out, json_object_get(row, "block"));
        buf_puts(out, ">>>");
        if (count > 1)
            buf_printf(out, ", %lld times", count);
        buf_puts(out, ".\n");
    }
}

// Takes `cause`. The checker's own failures give the launch already.
static Failure *explain_case(const Attempt *attempt, Failure *cause) {
    Failure *failure = check_failed(attempt);
    buf_puts(&failure->evalue, "fails");
    exercise_write_case(&failure->evalue, " with ", attempt->exercise, attempt->answer.index);
    if (cause->kind == FAIL_CHECK_FAILED) {
        buf_printf(&failure->evalue, ": %s", buf_text(&cause->evalue));
        buf_puts(&failure->detail, buf_text(&cause->detail));
    } else {
        buf_printf(&failure->evalue, ": %s", failure_ename(cause->kind));
        failure_note(failure, "%s", buf_text(&cause->evalue));
        buf_puts(&failure->detail, buf_text(&cause->detail));
    }
    buf_puts(&failure->picture, buf_text(&cause->picture));
    failure_free(cause);
    if (!strstr(buf_text(&failure->detail), "\nLaunched"))
        note_launches(failure, attempt->answer.report);
    note_printed(failure, &attempt->answer.printed);
    buf_putc(&failure->detail, '\n');
    buf_printf(&failure->detail, "This was your definition from %s",
               text_field(attempt->definition, "label", ""));
    if (attempt->answer.index)
        buf_printf(&failure->detail, ", which passed %zu earlier case%s", attempt->answer.index,
                   attempt->answer.index == 1 ? "" : "s");
    buf_puts(&failure->detail, ".\n");
    failure_note(failure, "`%s%%check %s --seed %lld` tries these same inputs again.",
                 attempt->exercise->is_in_cell ? "%" : "", attempt->exercise->name, attempt->seed);
    return failure;
}

static void note_folded(Failure *failure, const char *text) {
    text_add_folded(&failure->detail, text, strlen(text), 0, 0);
    buf_putc(&failure->detail, '\n');
}

static Failure *explain_budget(const Attempt *attempt, const Account *account) {
    Failure *failure = check_failed(attempt);
    buf_puts(&failure->evalue, "gives the right answers, but misses its budget");
    if (account->fact)
        buf_printf(&failure->evalue, ": %s", account->fact);
    exercise_write_case(&failure->detail, "With ", attempt->exercise, attempt->answer.index);
    failure_note(failure, "%s:%s", failure->detail.length ? "" : "The budget",
                 buf_text(&account->lines));
    note_launches(failure, attempt->answer.report);
    buf_putc(&failure->detail, '\n');
    if (account->missed->advice)
        note_folded(failure, account->missed->advice);
    if (json_array_size(json_object_get(attempt->answer.report, "launches")))
        failure_note(failure, "%%%%profile above the check shows what each line costs, and "
                              "%%%%trace what each thread does.");
    return failure;
}

// ---- A pass

static double estimated_ms(const Run *run) {
    return measure_read(measure_named("estimated_us"), run->report) / 1000;
}

static void write_times(Buf *out, const Attempt *attempt) {
    if (estimated_ms(&attempt->answer) <= 0)
        return;
    buf_puts(out, "\nOn an H100, your kernels would take an estimated ");
    show_time(out, estimated_ms(&attempt->answer));
    buf_puts(out, " for that case");
    if (attempt->solution.right && estimated_ms(&attempt->solution) > 0) {
        buf_puts(out, ", and the solution's ");
        show_time(out, estimated_ms(&attempt->solution));
    }
    buf_putc(out, '.');
}

static void show_pass(const Attempt *attempt, const Account *account) {
    const Exercise *exercise = attempt->exercise;
    Buf text = {0}, html = {0};
    buf_printf(&text, "✓ %s passes. Your definition from %s is right in ", exercise->name,
               text_field(attempt->definition, "label", ""));
    bool several = exercise->cases.count > 1;
    if (several)
        buf_printf(&text, "%zu cases", exercise->cases.count);
    else
        buf_puts(&text, "the case");
    exercise_write_case(&text, several ? ", up to " : " ", exercise, attempt->answer.index);
    buf_printf(&text, ".%s", buf_text(&account->lines));
    write_times(&text, attempt);
    buf_puts(&html, "<div style=\"" SHOW_BOX(SHOW_GREEN) "white-space:pre-wrap\">");
    buf_html(&html, text.data);
    buf_puts(&html, "</div>");
    session_display(attempt->call->session, show_bundle(&text, &html));
}

// ---- The whole

static json_t *newest_definition(const Session *session, const char *name) {
    json_t *names = session_names(session), *found = NULL;
    for (size_t i = 0; i < json_array_size(names); i++)
        if (text_equal(text_field(json_array_get(names, i), "name", ""), name))
            found = json_array_get(names, i);
    json_incref(found);
    json_decref(names);
    return found;
}

static Failure *explain_undefined(const Attempt *attempt) {
    Failure *failure = check_failed(attempt);
    buf_puts(&failure->evalue, "is not defined");
    failure_note(failure,
                 "Run the cell that defines it, and mend any error there. That cell must have no "
                 "main, since a program keeps its names to itself.");
    if (!attempt->exercise->is_in_cell)
        failure_note(failure, "`%%exercise %s` shows the task and the code to start from.",
                     attempt->exercise->name);
    return failure;
}

// Such failures are the exercise's or warpbook's, or are not mistakes at all.
static bool is_no_verdict(const Attempt *attempt, const Failure *failure) {
    return failure->kind == FAIL_INTERRUPTED || failure->kind == FAIL_UNSUPPORTED ||
           (failure->kind == FAIL_USAGE_ERROR &&
            text_starts(buf_text(&failure->evalue), attempt->exercise->file.label));
}

// The solution's time is only of interest, so one that cannot run is a fault only if a budget
// depends on it.
static Failure *run_solution(Attempt *attempt) {
    const Exercise *exercise = attempt->exercise;
    const Budget *user = NULL;
    for (size_t i = 0; i < exercise->budgets.count && !user; i++)
        user = exercise->budgets.at[i].uses_solution ? &exercise->budgets.at[i] : NULL;
    if (!exercise->solution || attempt->answer.index + 1 < exercise->cases.count ||
        (!user && estimated_ms(&attempt->answer) <= 0))
        return NULL;
    Failure *cause = run_again(attempt->call, &attempt->answer, TRIAL_SOLUTION, &attempt->solution);
    if (!cause || cause->kind == FAIL_INTERRUPTED)
        return cause;
    Failure *failure = NULL;
    if (user) {
        failure =
            failure_new(FAIL_USAGE_ERROR, (Place){&exercise->file, user->line, 0},
                        "this budget uses the exercise's solution, which fails its own check");
        failure_write(&failure->detail, cause);
    }
    failure_free(cause);
    return failure;
}

// A teacher who writes `y[i] = ...` for `y.want(i) = ...` would give a tick to an empty kernel.
static Failure *refuse_empty_check(const Attempt *attempt) {
    const Exercise *exercise = attempt->exercise;
    if (exercise->version == 1 || !attempt->answer.is_empty ||
        attempt->answer.index + 1 < exercise->cases.count)
        return NULL;
    return failure_new(FAIL_USAGE_ERROR, (Place){&exercise->file, exercise->check_line, 0},
                       "this check wants nothing of its outputs, so an answer that does nothing "
                       "would pass; give each result as in `y.want(i) = ...`");
}

static Failure *judge(Attempt *attempt) {
    Run *answer = &attempt->answer;
    Failure *failure = run_answer(attempt->call, attempt->exercise, attempt->seed, answer);
    for (void *at = json_object_iter(answer->notices); at;
         at = json_object_iter_next(answer->notices, at))
        session_display(attempt->call->session, json_incref(json_object_iter_value(at)));
    if (failure && !answer->begun)
        return explain_not_run(attempt, failure);
    if (failure)
        return is_no_verdict(attempt, failure) ? failure : explain_case(attempt, failure);
    Account account = {0};
    failure = refuse_empty_check(attempt);
    failure = failure ? failure : run_solution(attempt);
    failure = failure ? failure : budgets_judge(answer, &attempt->solution, &account);
    if (!failure && account.missed)
        failure = explain_budget(attempt, &account);
    if (!failure)
        show_pass(attempt, &account);
    buf_free(&account.lines);
    return failure;
}

// Under a view such as %%profile, or the debugger, the case that decided the verdict is run again
// for it.
static void show_view(const Attempt *attempt) {
    const json_t *options = magic_options(attempt->call);
    bool follows = json_object_get(options, "watch") || json_object_get(options, "debug");
    bool measures = json_object_get(options, "observe") || json_object_get(options, "timeline");
    if (!(follows && attempt->answer.begun) && !(measures && attempt->answer.report))
        return;
    Run view = {0};
    failure_free(run_again(attempt->call, &attempt->answer, TRIAL_VIEW, &view));
    json_object_del(view.report, "work");
    magic_give_report(attempt->call, view.report);
    run_free(&view);
}

Failure *verdict_check(const MagicCall *call, const Exercise *exercise, long long seed) {
    Attempt attempt = {.call = call,
                       .exercise = exercise,
                       .seed = seed,
                       .definition = newest_definition(call->session, exercise->name)};
    Failure *failure = attempt.definition ? judge(&attempt) : explain_undefined(&attempt);
    if (!failure || failure->kind == FAIL_CHECK_FAILED)
        show_view(&attempt);
    json_decref(attempt.definition);
    run_free(&attempt.answer);
    run_free(&attempt.solution);
    return failure;
}
