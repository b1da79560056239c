#include "notebook/course/run.h"

#include "common/base/text.h"

#include <ctype.h>
#include <stdlib.h>

// ---- The code

// Each limit is a function of the solution's measure, which format 1 has no name for.
static void write_limits(Buf *code, const Exercise *exercise) {
    for (size_t i = 0; i < exercise->budgets.count; i++) {
        const Budget *budget = &exercise->budgets.at[i];
        buf_printf(code,
                   "\n#line %d\nwb::exercise::limit([=](double%s) mutable -> double { return (%s"
                   "\n#line %d\n); });", // the limit may end in a comment
                   budget->line, budget->uses_solution ? " solution" : "", budget->limit,
                   budget->line);
    }
}

// In format 1 a limit is worked out before the check, and so cannot see its variables.
static void write_early_limits(Buf *code, const Exercise *exercise, int *line) {
    for (size_t i = 0; i < exercise->budgets.count; i++) {
        const Budget *budget = &exercise->budgets.at[i];
        buf_repeat(code, '\n', (size_t)(budget->line - *line));
        buf_printf(code,
                   " wb::exercise::limit([wb_limit = double(%s)](double) { return wb_limit; });",
                   budget->limit);
        *line = budget->line;
    }
}

static bool uses_std(const Exercise *exercise) {
    bool uses = strstr(exercise->check, "std::") != NULL;
    for (size_t i = 0; i < exercise->budgets.count; i++)
        uses |= strstr(exercise->budgets.at[i].limit, "std::") != NULL;
    return uses;
}

// The part of the check that follows the #include lines at its top.
static const char *after_includes(const char *check) {
    const char *rest = check;
    for (const char *line = check; *line; line = text_next_line(line)) {
        const char *start = line + strspn(line, " \t");
        if (text_starts(start, "#include"))
            rest = text_next_line(line);
        else if (*start != '\n' && !text_starts(start, "//"))
            break;
    }
    return rest;
}

static int count_lines(const char *text, const char *end) {
    int lines = 0;
    for (; text < end; text++)
        lines += *text == '\n';
    return lines;
}

// The check keeps its lines, so that messages can quote the file. Only its #include lines move,
// up by one, to make room for the head of the function.
static void write_code(Buf *code, const Exercise *exercise) {
    const char *statements = after_includes(exercise->check);
    int line = 2, includes = count_lines(exercise->check, statements);
    buf_printf(code, "#include <warpbook/exercise%s.h>\n", uses_std(exercise) ? "_std" : "");
    if (includes) {
        buf_repeat(code, '\n', (size_t)(exercise->check_line - 1 - line));
        buf_add(code, exercise->check, (size_t)(statements - exercise->check));
        line = exercise->check_line - 1 + includes;
    }
    buf_puts(code, "static void wb_case(const int *wb_sizes) { wb::exercise::Check check;");
    for (size_t i = 0; i < exercise->size_names.count; i++)
        buf_printf(code, " const int %s = wb_sizes[%zu];", exercise->size_names.at[i], i);
    bool early = exercise->version == 1 && !includes;
    if (early)
        write_early_limits(code, exercise, &line);
    buf_repeat(code, '\n', (size_t)(exercise->check_line + includes - line));
    buf_printf(code, "%s\n;", statements);
    if (!early)
        write_limits(code, exercise);
    buf_puts(code, "} wb_check_run(wb_case);");
}

// ---- Listening, in place of the notebook

static void on_stream(void *self, Stream stream, const char *bytes, size_t length) {
    (void)stream;
    Buf *printed = &((Run *)self)->printed;
    size_t room = RUN_MAX_PRINTED_BYTES - printed->length;
    buf_add(printed, bytes, length < room ? length : room);
}

static void forget_case(Run *run) {
    buf_truncate(&run->printed, 0);
    json_decref(run->report);
    json_decref(run->limits);
    json_decref(run->wrong);
    run->report = run->limits = run->wrong = NULL;
    run->right = false;
}

static void hear(Run *run, const json_t *news) {
    if (json_object_get(news, "case")) {
        forget_case(run);
        run->begun = true;
        run->index =
            (size_t)json_integer_value(json_object_get(news, "case")) % run->exercise->cases.count;
        run->seed = json_integer_value(json_object_get(news, "seed"));
    } else if (!run->report) {
        run->report = json_incref(json_object_get(news, "report"));
        run->limits = json_incref(json_object_get(news, "limits"));
        run->wrong = json_incref(json_object_get(news, "wrong"));
        run->right = json_is_true(json_object_get(news, "right"));
        run->is_empty = json_is_true(json_object_get(news, "empty"));
    } else {
        json_object_update(json_object_get(run->report, "work"), json_object_get(news, "work"));
    }
}

// Every case gives the same notice with other numbers in it, after the place that it starts with.
static void keep_notice(Run *run, json_t *bundle) {
    const char *text = text_field(json_object_get(bundle, "data"), "text/plain", "");
    size_t place = strchr(text, ':') ? strcspn(text, ":") : 0;
    Buf gist = {0};
    for (size_t i = 0; text[i]; i++)
        if (i < place || !(isdigit((unsigned char)text[i]) || text[i] == ','))
            buf_putc(&gist, text[i]);
    if (!json_object_get(run->notices, buf_text(&gist)))
        json_object_set(run->notices, buf_text(&gist), bundle);
    buf_free(&gist);
}

// A progress bar is no notice. Nor is what comes after a case's end, from its run with no kernels.
static void on_display(void *self, DisplayKind kind, json_t *bundle) {
    Run *run = self;
    if (json_object_get(bundle, "trial"))
        hear(run, json_object_get(bundle, "trial"));
    else if (kind == DISPLAY_NEW && !json_object_get(bundle, "transient") && !run->report)
        keep_notice(run, bundle);
    json_decref(bundle);
}

static char *on_input(void *self) {
    (void)self;
    return NULL;
}

// ---- Running

static json_t *cases_to_json(const Exercise *exercise, size_t first, size_t end) {
    json_t *cases = json_array();
    for (size_t i = first; i < end; i++) {
        json_t *sizes = json_array();
        for (size_t k = 0; k < exercise->size_names.count; k++)
            json_array_append_new(sizes, json_integer(exercise->cases.at[i].size[k]));
        json_array_append_new(cases, sizes);
    }
    return cases;
}

static json_t *budgets_to_json(const Exercise *exercise) {
    json_t *budgets = json_array();
    for (size_t i = 0; i < exercise->budgets.count; i++) {
        const Budget *budget = &exercise->budgets.at[i];
        json_array_append_new(budgets,
                              json_pack("{ss sb sb}", "measure", budget->measure->name, "at_least",
                                        budget->at_least, "is_rule", budget->is_rule));
    }
    return budgets;
}

// Takes `cases`. The solution must stand above the check, so its messages quote the code as built.
static Failure *run_cases(const MagicCall *call, TrialPurpose purpose, json_t *cases,
                          long long seed, Run *run) {
    const Exercise *exercise = run->exercise;
    bool is_solution = purpose == TRIAL_SOLUTION;
    Buf code = {0};
    if (is_solution)
        buf_printf(&code, "%s\n", exercise->solution);
    write_code(&code, exercise);
    Source solution = {.label = "the solution", .text = code.data};
    json_t *options =
        json_pack("{ss si so sI so sO* sO*}", "sanitize", "full", "purpose", purpose, "cases",
                  cases, "seed", (json_int_t)seed, "budgets", budgets_to_json(exercise), "view",
                  purpose == TRIAL_VIEW ? magic_options(call) : NULL, "wrong", run->wrong);
    run->notices = json_object();
    Failure *failure =
        magic_run_trial(call, &(TrialCode){.source = is_solution ? &solution : &exercise->file,
                                           .code = code.data,
                                           .options = options,
                                           .frontend = {run, on_stream, on_display, on_input},
                                           .stands_alone = is_solution});
    json_decref(options);
    buf_free(&code);
    if (failure && run->right && failure->kind != FAIL_INTERRUPTED) {
        failure_free(failure); // it came of the kernels doing nothing, so they were needed
        return NULL;
    }
    if (!failure && !run->report)
        return failure_new(FAIL_CHECK_FAILED, NO_PLACE, "it called exit instead of returning");
    return failure;
}

Failure *run_answer(const MagicCall *call, const Exercise *exercise, long long seed, Run *run) {
    *run = (Run){.exercise = exercise};
    return run_cases(call, TRIAL_ANSWER, cases_to_json(exercise, 0, exercise->cases.count), seed,
                     run);
}

Failure *run_again(const MagicCall *call, const Run *answer, TrialPurpose purpose, Run *run) {
    *run = (Run){.exercise = answer->exercise,
                 .wrong = purpose == TRIAL_VIEW ? json_incref(answer->wrong) : NULL};
    json_t *cases = cases_to_json(answer->exercise, answer->index, answer->index + 1);
    return run_cases(call, purpose, cases, answer->seed, run);
}

void run_free(Run *run) {
    forget_case(run);
    json_decref(run->notices);
    buf_free(&run->printed);
}
