// Turns a launch's findings into failures and notices, and says each only once in a cell.
#include "device/check/findings.h"

#include "common/base/text.h"
#include "device/check/bypass.h"
#include "device/check/unset_rules.h"

#include <limits.h>
#include <stdlib.h>

enum { MAX_FAILURES = 3, MAX_SAID = 256 };

static VEC(Phrase) said;

void findings_new_cell(void) {
    said.count = 0;
}

static bool first_time(const char *what, Place place, const CheckLaunch *call) {
    Phrase key =
        phrase("%s %d %s", what, place.line, place.source ? place.source->name : call->name);
    for (size_t i = 0; i < said.count; i++)
        if (text_equal(said.at[i].text, key.text))
            return false;
    if (said.count == MAX_SAID)
        return false;
    VEC_PUSH(&said, key);
    return true;
}

static Phrase where(const CheckLaunch *call, Place place) {
    return place.source ? words_line(place, NO_PLACE) : phrase("%s", call->name);
}

// Code that usually works, but that CUDA promises nothing of, earns no tick from an exercise.
static bool is_mistake(Verdict verdict) {
    return verdict == MISTAKE ||
           (bypass_is_strict() && (verdict == LOCKSTEP || verdict == ADDS_ZERO));
}

// ---- Races

// One mistake on a variable stands for the rest, which seldom have a cause of their own: the first
// of those whose threads are farthest apart, since its cure also mends the nearer ones.
static bool is_repeat(const Findings *findings, size_t index) {
    const Finding *finding = findings->all.at[index];
    for (size_t i = 0; i < findings->all.count; i++) {
        const Finding *other = findings->all.at[i];
        bool ahead =
            other->distance == finding->distance ? i < index : other->distance > finding->distance;
        if (ahead && other->region.address == finding->region.address &&
            is_mistake(race_rules_judge(findings, other)))
            return true;
    }
    return false;
}

static Place store_place(const Finding *race) {
    bool first_stores = race->second.step->kind == SIM_READ;
    return (first_stores ? race->first : race->second).step->place;
}

static void add_notice(const CheckLaunch *call, const Finding *race, Verdict verdict,
                       CheckOutcome *outcome) {
    Place place = store_place(race);
    if (!first_time(verdict == LOCKSTEP ? "lockstep"
                    : verdict == PEEKS  ? "peeks"
                                        : "harmless",
                    NO_PLACE, call))
        return;
    NamedArray array = words_variable(call, &race->region, place, race->second.step->size);
    Phrase at = where(call, place);
    if (verdict == LOCKSTEP)
        VEC_PUSH(&outcome->notices,
                 mem_printf("%s: the threads of a warp pass values through %s with only volatile "
                            "to keep them in step. Older books teach this, and it usually works, "
                            "but GPUs since 2017 do not promise it. Put __syncwarp() between each "
                            "read and write, or use __shfl_down_sync.",
                            at.text, array.name.text));
    else if (verdict == PEEKS)
        VEC_PUSH(&outcome->notices,
                 mem_printf("%s: a plain read of %s decides whether to try an atomic, while other "
                            "threads are changing it. That is safe only if a stale value does no "
                            "harm: let the value that the atomic returns have the last word.",
                            at.text, array.name.text));
    else if (verdict == AGREED)
        VEC_PUSH(
            &outcome->notices,
            mem_printf("%s: several threads test an element of %s and then store the same value in "
                       "it. That ends the same in any order, but more than one of them may pass "
                       "the test. If only one should, use atomicCAS or atomicExch.",
                       at.text, array.name.text));
    else
        VEC_PUSH(&outcome->notices,
                 mem_printf("%s: threads store to elements of %s that other threads read, in no "
                            "fixed order. It did no harm here, because each such store left the "
                            "value as it was. If other data could change it, this is a race.",
                            at.text, array.name.text));
}

static void add_failure(const CheckLaunch *call, const Findings *findings, const Finding *finding,
                        CheckOutcome *outcome) {
    const Step *step = finding->second.step;
    if (outcome->deferred.count == MAX_FAILURES)
        return;
    // One missing barrier can spoil several arrays that a single line reads.
    Place read = (step->kind == SIM_READ ? step : finding->first.step)->place;
    Side writer = step->kind == SIM_READ ? finding->first : finding->second;
    if (first_time("race", read, call))
        check_defer(outcome, explain_race(call, findings, finding), writer.block, writer.thread);
}

// ---- Unset values

// One mistake with an array or a variable stands for the rest.
static bool has_same_cause(const UnsetUse *a, const UnsetUse *b) {
    if (a->origin.kind != b->origin.kind)
        return false;
    return a->region.size ? a->region.address == b->region.address
                          : source_same_line(a->made, b->made);
}

// An error names the thread that came by the value, but for a variable the one that used it.
static unsigned named_thread(const UnsetUse *use) {
    return use->origin.kind == SIM_FROM_VARIABLE ? use->thread : use->origin.thread;
}

static void add_unset_failure(const CheckLaunch *call, const Findings *findings,
                              const UnsetUse *use, CheckOutcome *outcome) {
    Name name = {{0}};
    if (use->region.size)
        name = words_variable(call, &use->region, use->made, use->origin.size).name;
    if (outcome->deferred.count < MAX_FAILURES &&
        first_time(phrase("unset %s", name.text).text, use->made, call))
        check_defer(outcome, explain_unset(call, findings, use), use->block, named_thread(use));
}

// Returns whether any was a mistake.
static bool judge_uses(const CheckLaunch *call, const Findings *findings, CheckOutcome *outcome) {
    const UnsetUse *mistakes[MAX_FAILURES];
    size_t count = 0;
    for (size_t i = 0; i < findings->uses.count && count < MAX_FAILURES; i++) {
        const UnsetUse *use = findings->uses.at[i];
        bool repeats = false;
        for (size_t k = 0; k < count; k++)
            repeats |= has_same_cause(mistakes[k], use);
        if (repeats || !is_mistake(unset_rules_judge(findings, use)))
            continue;
        mistakes[count++] = use;
        add_unset_failure(call, findings, use, outcome);
    }
    return count > 0;
}

void findings_trace_fault(const CheckLaunch *call, const Findings *findings,
                          CheckOutcome *outcome) {
    FailureKind kind = outcome->fatal->kind;
    if (kind != FAIL_OUT_OF_BOUNDS && kind != FAIL_BAD_POINTER)
        return;
    for (size_t i = 0; i < findings->uses.count; i++) {
        const UnsetUse *use = findings->uses.at[i];
        if (use->origin.kind == SIM_FROM_DIVISION && use->use == SIM_USE_ADDRESS) {
            failure_free(outcome->fatal);
            outcome->fatal = explain_unset(call, findings, use);
            outcome->culprit = (Culprit){true, use->block, named_thread(use)};
            return;
        }
    }
}

static void note_absent_lanes(const CheckLaunch *call, const Findings *findings,
                              CheckOutcome *outcome) {
    for (size_t i = 0; i < findings->uses.count; i++) {
        const UnsetUse *use = findings->uses.at[i];
        if (unset_rules_judge(findings, use) == ADDS_ZERO && first_time("absent", NO_PLACE, call))
            VEC_PUSH(
                &outcome->notices,
                mem_printf("%s: this shuffle reads lane %u, which takes no part in it, and the "
                           "value is added into a result. CUDA does not promise that it is 0. "
                           "Launch whole warps, keep every lane in the shuffle and its mask, "
                           "and give the spare ones a 0 of their own.",
                           where(call, use->made).text, (unsigned)use->origin.address));
    }
}

// ---- The rest

static void note_leftover(const CheckLaunch *call, const Leftover *left, CheckOutcome *outcome) {
    if (!left->count || !first_time("leftover", left->place, call))
        return;
    NamedArray array = words_variable(call, &left->region, left->place, left->size);
    VEC_PUSH(
        &outcome->notices,
        mem_printf("%s: halving %u elements leaves one over, so %s is never read and is "
                   "missing from the result. Such a loop needs a count that is a power of two. "
                   "Round it up, and fill the spare elements with a neutral value, such as 0 "
                   "for a sum.",
                   where(call, left->place).text, left->count,
                   words_element(&array, words_index(&array, (int64_t)left->offset)).text));
}

// Threads may return before a barrier. In a kernel with no return, they went round it.
static void note_skipped_barrier(const CheckLaunch *call, const Findings *findings,
                                 CheckOutcome *outcome) {
    if (!findings->absences || bypass_is_strict()) // bypass.c judges it then
        return;
    Place barrier = findings->absences->barrier, kernel = words_kernel_place(call);
    if (!barrier.source || barrier.source != kernel.source || barrier.line < kernel.line ||
        !first_time("skipped", barrier, call) || !words_line_has(barrier, "__syncthreads") ||
        declaration_mentions(kernel.source, kernel.line, INT_MAX, "return;"))
        return;
    VEC_PUSH(
        &outcome->notices,
        mem_printf("%s: only part of the block reaches this __syncthreads(). It did no harm here, "
                   "because the other threads had finished, but CUDA does not promise that. Move "
                   "it out of the if "
                   "or loop around it, to where every thread reaches it.",
                   words_line(barrier, NO_PLACE).text));
}

static void note_extern_arrays(const CheckLaunch *call, CheckOutcome *outcome) {
    if (!call->launch.dynamic_shared_bytes)
        return;
    Place second = words_kernel_place(call);
    second.line = declaration_second_extern(second);
    if (second.line && first_time("extern", second, call))
        VEC_PUSH(
            &outcome->notices,
            mem_printf(
                "%s: all of a kernel's extern __shared__ arrays start at the same address, so "
                "this one lies on top of the first. For two arrays, declare one and point into it: "
                "float *second = first + n;",
                words_line(second, NO_PLACE).text));
}

void findings_judge(const CheckLaunch *call, const Findings *findings, CheckOutcome *outcome) {
    note_extern_arrays(call, outcome);
    // A mask that leaves lanes out also spoils what they shuffle, so it stands for those uses.
    bool any_mistake = findings->outsiders.site != NULL;
    if (!any_mistake)
        any_mistake = judge_uses(call, findings, outcome);
    else if (first_time("mask", findings->outsiders.place, call))
        check_defer(outcome, explain_outsiders(call, findings), findings->outsiders.block,
                    findings->outsiders.thread);
    for (size_t i = 0; i < findings->all.count; i++) {
        if (!is_mistake(race_rules_judge(findings, findings->all.at[i])))
            continue;
        any_mistake = true;
        if (!is_repeat(findings, i))
            add_failure(call, findings, findings->all.at[i], outcome);
    }
    for (size_t i = 0; !any_mistake && i < findings->all.count; i++) {
        Verdict verdict = race_rules_judge(findings, findings->all.at[i]);
        if (verdict != FINE)
            add_notice(call, findings->all.at[i], verdict, outcome);
    }
    if (any_mistake)
        return;
    note_absent_lanes(call, findings, outcome);
    note_leftover(call, &findings->leftover, outcome);
    note_skipped_barrier(call, findings, outcome);
    if (findings->unfenced_lock && findings->lock_place.source &&
        first_time("lock", findings->lock_place, call))
        VEC_PUSH(
            &outcome->notices,
            mem_printf(
                "%s: this lock has no fence. On a GPU the next thread to take it may still see old "
                "values. Call __threadfence() just after locking and just before unlocking.",
                words_line(findings->lock_place, NO_PLACE).text));
}
