// The magics for exercises: %exercise, %check, %hint, %solution and %progress.
// %%check is %check with the exercise written out below it.
#include "notebook/magics/magics.h"

#include "common/base/text.h"
#include "common/show/show.h"
#include "notebook/course/catalogue.h"
#include "notebook/course/progress.h"
#include "notebook/course/verdict.h"
#include "notebook/magics/words.h"

#include <sodium.h>
#include <stdlib.h>

enum { SEEDS = 1000000, MAX_DIGITS = 9, NO_NUMBER = -1 };

// One magic's work, once its arguments have been understood.
typedef Failure *Action(const MagicCall *call, const Exercise *exercise, long long number);

// arguments = NAME [option NUMBER]. With an empty `option` the number stands alone; with none,
// there is no number.
static bool read_number(const Words *words, const char *option, long long *number) {
    *number = NO_NUMBER;
    if (words->count == 1)
        return true;
    if (!option || words->count != (*option ? 3 : 2) ||
        (*option && !text_equal(words->at[1], option)))
        return false;
    const char *digits = words->at[words->count - 1];
    *number = strtoll(digits, NULL, 10);
    return *digits && strlen(digits) <= MAX_DIGITS && !digits[strspn(digits, "0123456789")];
}

static Failure *with_exercise(const MagicCall *call, const char *usage, const char *option,
                              Action *action) {
    Arena arena = {0};
    Words words = {0};
    Exercise exercise = {0};
    long long number = NO_NUMBER;
    Failure *failure = words_split(&arena, call->args, call->place, &words);
    if (!failure && !read_number(&words, option, &number))
        failure = failure_new(FAIL_USAGE_ERROR, call->place,
                              "it is written %s; %%progress lists the names", usage);
    if (!failure && call->body)
        failure = exercise_read_cell(&exercise, words.at[0], call->place.source, call->place.line);
    else if (!failure)
        failure = catalogue_find(words.at[0], call->place, &exercise);
    failure = failure ? failure : action(call, &exercise, number);
    exercise_free(&exercise);
    free((void *)words.at);
    arena_free(&arena);
    return failure;
}

// Empties the buffer.
static void display_markdown(const MagicCall *call, Buf *markdown) {
    json_t *bundle = show_bundle(markdown, NULL), *data = json_object_get(bundle, "data");
    json_object_set(data, "text/markdown", json_object_get(data, "text/plain"));
    session_display(call->session, bundle);
}

// Returns the new count; or 0 if it cannot be kept, which need not stop the student.
static long long record(const MagicCall *call, const Exercise *exercise, const char *what) {
    long long count = 0;
    Failure *failure = progress_add(exercise->name, what, &count);
    if (failure)
        session_notice(call->session, "Your progress was not saved: %s.",
                       buf_text(&failure->evalue));
    count = failure ? 0 : count;
    failure_free(failure);
    return count;
}

static Failure *show_task(const MagicCall *call, const Exercise *exercise, long long unused) {
    (void)unused;
    Buf text = {0};
    exercise_write_task(&text, exercise);
    buf_printf(&text,
               "\n\nCopy this into a cell and run it, then run `%%check %s`.\n\n```cpp\n%s\n```",
               exercise->name, exercise->starter);
    display_markdown(call, &text);
    return NULL;
}

static Failure *check(const MagicCall *call, const Exercise *exercise, long long seed) {
    Failure *failure =
        verdict_check(call, exercise, seed == NO_NUMBER ? randombytes_uniform(SEEDS) : seed);
    if (!exercise->is_in_cell && (!failure || failure->kind == FAIL_CHECK_FAILED))
        record(call, exercise, failure ? "failures" : "passes");
    return failure;
}

// Once every hint has been given, they are all shown together.
static Failure *show_hint(const MagicCall *call, const Exercise *exercise, long long number) {
    long long count = (long long)exercise->hints.count;
    if (!count || !number || number > count)
        return failure_new(FAIL_USAGE_ERROR, call->place, "%s has %lld hint%s", exercise->name,
                           count, count == 1 ? "" : "s");
    long long counted = number == NO_NUMBER ? record(call, exercise, "hints") : 0;
    if (number == NO_NUMBER)
        number = counted ? counted : 1;
    Buf text = {0};
    for (long long i = number > count ? 1 : number; i <= number && i <= count; i++)
        buf_printf(&text, "**Hint %lld of %lld.** %s\n\n", i, count, exercise->hints.at[i - 1]);
    if (number < count && counted)
        buf_puts(&text, "Run this cell again for the next.");
    else if (number < count)
        buf_printf(&text, "For the next, run `%%hint %s %lld`.", exercise->name, number + 1);
    else if (exercise->solution)
        buf_printf(&text, "`%%solution %s` shows an answer, and explains it.", exercise->name);
    display_markdown(call, &text);
    return NULL;
}

static Failure *show_solution(const MagicCall *call, const Exercise *exercise, long long unused) {
    (void)unused;
    if (!exercise->solution)
        return failure_new(FAIL_USAGE_ERROR, call->place, "%s comes without a solution",
                           exercise->name);
    Buf text = {0};
    buf_printf(&text, "```cpp\n%s\n```\n\n%s", exercise->solution,
               exercise->explanation ? exercise->explanation : "");
    display_markdown(call, &text);
    record(call, exercise, "solutions");
    return NULL;
}

Failure *magic_exercise(const MagicCall *call) {
    return with_exercise(call, "%exercise NAME", NULL, show_task);
}

Failure *magic_check(const MagicCall *call) {
    return with_exercise(call, call->body ? "%%check NAME [--seed N]" : "%check NAME [--seed N]",
                         "--seed", check);
}

Failure *magic_hint(const MagicCall *call) {
    return with_exercise(call, "%hint NAME [N]", "", show_hint);
}

Failure *magic_solution(const MagicCall *call) {
    return with_exercise(call, "%solution NAME", NULL, show_solution);
}

// ---- %progress

typedef struct {
    Exercise exercise;
    unsigned place; // in its lesson
} Listed;

// Those of no lesson come last, and a lesson's own are in the order that it sets them.
static int by_lesson(const void *a, const void *b) {
    const Listed *x = a, *y = b;
    unsigned p = (unsigned)x->exercise.lesson, q = (unsigned)y->exercise.lesson;
    if (p == q) {
        p = x->place;
        q = y->place;
    }
    return p != q ? (p > q) - (p < q) : strcmp(x->exercise.name, y->exercise.name);
}

static json_t *progress_row(const Exercise *exercise, const json_t *done) {
    const char *name = exercise->name;
    const char *state = progress_count(done, name, "passes")     ? "✓ solved"
                        : progress_count(done, name, "failures") ? "tried"
                                                                 : "";
    return json_pack("[soss]", name,
                     exercise->lesson < 0 ? json_string("") : json_sprintf("%d", exercise->lesson),
                     exercise->title, state);
}

static void show_progress(const MagicCall *call, const Listed *all, size_t count,
                          const json_t *done) {
    json_t *rows = json_array();
    size_t solved = 0;
    for (size_t i = 0; i < count; i++) {
        solved += progress_count(done, all[i].exercise.name, "passes") > 0;
        json_array_append_new(rows, progress_row(&all[i].exercise, done));
    }
    char *title = mem_printf("%zu of %zu exercises solved", solved, count);
    session_display(
        call->session,
        show_table(title, (const char *[]){"Exercise", "Lesson", "Task", "", NULL}, rows));
    free(title);
    json_decref(rows);
}

Failure *magic_progress(const MagicCall *call) {
    if (*call->args)
        return failure_new(FAIL_USAGE_ERROR, call->place, "%%progress takes no arguments");
    json_t *done = NULL, *names = catalogue_names();
    Failure *failure = progress_read(&done);
    Listed *all = mem_alloc((json_object_size(names) + 1) * sizeof *all);
    size_t count = 0;
    for (void *at = json_object_iter(names); at && !failure;
         at = json_object_iter_next(names, at)) {
        const char *name = json_object_iter_key(at);
        Failure *unreadable = catalogue_find(name, NO_PLACE, &all[count].exercise);
        if (unreadable) {
            session_notice(call->session, "One exercise is left out. %s.",
                           buf_text(&unreadable->evalue));
            exercise_free(&all[count].exercise);
        } else {
            all[count++].place = catalogue_place_in_lesson(name);
        }
        failure_free(unreadable);
    }
    qsort(all, count, sizeof *all, by_lesson);
    if (!failure)
        show_progress(call, all, count, done);
    for (size_t i = 0; i < count; i++)
        exercise_free(&all[i].exercise);
    free(all);
    json_decref(names);
    json_decref(done);
    return failure;
}
