// Explains a read of memory that nothing had written, from which parts of the array were written.
#include "common/base/text.h"
#include "device/check/explain.h"
#include "device/check/findings.h"
#include "device/check/strip.h"

typedef struct {
    const CheckLaunch *call;
    const Findings *findings;
    const UnsetUse *use;
    const Filling *filling;
    Failure *failure;
    NamedArray array;
    bool is_atomic, accumulates;
} Unwritten;

static bool is_empty(const void *self, int64_t index) {
    const Unwritten *u = self;
    size_t at = (size_t)index * u->array.element_size - u->filling->window_start;
    return at < FILLING_WINDOW && !u->filling->window[at];
}

// Some of the block's threads had ended before a barrier, and there is a return above it.
static bool blame_early_return(const Unwritten *u) {
    Place kernel = words_kernel_place(u->call);
    const Absence *absence = u->findings->absences;
    while (absence &&
           (absence->block != u->use->block || absence->barrier.source != kernel.source ||
            !declaration_mentions(kernel.source, kernel.line, absence->barrier.line, "return")))
        absence = absence->next;
    if (!absence)
        return false;
    failure_note(u->failure,
                 "Why: some threads of this block return before the __syncthreads() on %s, so they "
                 "never load their part of %s. A thread with no result of its own to work out may "
                 "still have an element to load for the others.",
                 words_line(absence->barrier, u->use->made).text, u->array.name.text);
    failure_note(
        u->failure,
        "Fix: take out the early return. Let every thread store to %s, a neutral value "
        "such as 0 where there is no data, and put the test round the final store instead.",
        u->array.name.text);
    return true;
}

static void blame_local(const Unwritten *u) {
    failure_note(u->failure, "Why: a thread's own array does not start at zero. It holds leftovers "
                             "until the thread stores to it.");
    failure_note(u->failure, "Fix: set each element before it is read, or start them all at 0 by "
                             "ending the declaration with = {};");
}

// The gaps are then the padding at the end of each row.
static bool blame_pitch(const Unwritten *u) {
    if (!explain_is_pitched(u->call, &u->use->region) || !u->filling->prefix)
        return false;
    failure_note(u->failure,
                 "Why: the rows of %s are padded, so each begins one pitch after the last, and not "
                 "one width. The kernel and whatever filled it do not agree on that.",
                 words_host_name(&u->array));
    explain_pitch(u->failure, &u->array, "pitch");
    return true;
}

static void blame_shared(const Unwritten *u) {
    const char *name = u->array.name.text;
    bool untouched = !u->filling->prefix && u->filling->only_prefix;
    if (u->accumulates && (untouched || u->is_atomic)) {
        failure_note(
            u->failure,
            "Why: this line adds to what is there, and shared memory does not start at zero.");
        failure_note(
            u->failure,
            "Fix: have the block's threads set all of %s to 0 first, then call __syncthreads().",
            name);
    } else if (untouched) {
        failure_note(u->failure,
                     "Why: every block gets its own %s, full of leftovers, and no thread of this "
                     "block had stored anything in it.",
                     name);
        failure_note(u->failure,
                     "Fix: fill it in every block, call __syncthreads(), and only then read it.");
    } else {
        failure_note(u->failure,
                     "Why: shared memory starts full of leftovers, and this block filled only part "
                     "of %s. The usual gaps are the extra elements at the edges (the halo), and "
                     "those of threads that an if skipped.",
                     name);
        failure_note(
            u->failure,
            "Fix: before the __syncthreads(), have some thread store to every element that will be "
            "read. Where there is no data, store a neutral value, such as 0 for a sum.");
    }
}

static void blame_global(const Unwritten *u) {
    const Filling *filling = u->filling;
    const char *name = words_host_name(&u->array);
    size_t element_size = u->array.element_size, prefix = filling->prefix;
    Dialect dialect = u->call->dialect;
    Phrase copier = dialect_say(dialect, SAY_COPIER), filler = dialect_say(dialect, SAY_FILLER);
    if (!prefix && filling->only_prefix) {
        failure_note(u->failure,
                     "Why: %s only reserves memory; it does not clear or fill it. Nothing "
                     "at all has been stored in %s.",
                     dialect_say(dialect, SAY_ALLOCATOR).text, name);
        explain_origin(u->failure, u->call, &u->use->region);
        if (explain_is_cuda_array(u->call, &u->use->region))
            failure_note(u->failure, "Fix: copy the texels in before the launch, with "
                                     "cudaMemcpy2DToArray or cudaMemcpy3D.");
        else if (u->accumulates)
            failure_note(
                u->failure,
                "Fix: this line adds to what is there, so set it to zero before the launch:" CODE
                "%s",
                dialect_say(dialect, SAY_CLEAR, name).text);
        else
            failure_note(u->failure, "Fix: copy the data in before the launch:" CODE "%s",
                         dialect_say(dialect, SAY_COPY_IN, name).text);
    } else if (explain_is_cuda_array(u->call, &u->use->region)) {
        failure_note(u->failure, "Why: %s was only partly filled, and the rest holds leftovers.",
                     name);
        failure_note(u->failure, "Fix: check the copy's width and height. In cudaMemcpy2DToArray "
                                 "the width counts bytes, and in cudaMemcpy3D texels.");
    } else if (filling->only_prefix && element_size > 1 && prefix == u->array.count &&
               dialect == DIALECT_CUDA) {
        failure_note(u->failure,
                     "Why: only the first %s of %s were filled, and that is its number of "
                     "elements. cudaMemcpy and cudaMemset count bytes.",
                     phrase_count((long long)prefix, "byte").text, name);
        failure_note(u->failure, "Fix: multiply the count by %s.", words_sizeof(&u->array).text);
    } else if (filling->only_prefix) {
        failure_note(u->failure, "Why: %s has %s, but only the first %s were ever filled.", name,
                     phrase_count((long long)u->array.count, "element").text,
                     phrase_number((long long)(prefix / element_size)).text);
        failure_note(u->failure,
                     "Fix: check the size given to the %s or %s, or "
                     "the grid of the kernel that should have filled it.",
                     copier.text, filler.text);
    } else {
        failure_note(u->failure, "Why: %s was only partly filled, and the rest holds leftovers.",
                     name);
        failure_note(u->failure,
                     "Fix: see which elements the earlier kernel or copy skips (often the edges), "
                     "and fill those too, or clear it all with %s first.",
                     filler.text);
    }
}

Failure *explain_unwritten(const CheckLaunch *call, const Findings *findings, const UnsetUse *use) {
    const SimOrigin *read = &use->origin;
    Unwritten u = {.call = call,
                   .findings = findings,
                   .use = use,
                   .filling = &use->filling,
                   .array = words_variable(call, &use->region, use->made, read->size),
                   .is_atomic = text_starts(read->site->opcode, "atom") ||
                                text_starts(read->site->opcode, "red")};
    u.accumulates = u.is_atomic || declaration_updates(use->made, u.array.name.text);
    int64_t index = words_index(&u.array, (int64_t)(read->address - use->region.address));
    Phrase who = explain_side(call, (Side){.block = use->block, .thread = read->thread});
    u.failure = failure_new(
        FAIL_UNINITIALIZED_READ, use->made.source ? use->made : words_launch_place(call),
        "%s read %s, which nothing had written", who.text, words_element(&u.array, index).text);
    explain_use(u.failure, call, use);
    explain_others(u.failure, use->threads.count, findings->partial);
    if (use->region.kind == SIM_REGION_LOCAL)
        blame_local(&u);
    else if (use->region.kind == SIM_REGION_SHARED && !blame_early_return(&u))
        blame_shared(&u);
    else if (use->region.kind != SIM_REGION_SHARED && !blame_pitch(&u))
        blame_global(&u);
    failure_note(
        u.failure,
        "The answer may look right, since leftovers are often zeros, but nothing promises that.");
    words_finish(u.failure, call);
    if (use->region.kind == SIM_REGION_LOCAL)
        return u.failure;
    Phrase label = phrase("%s read here", who.text);
    strip_draw(&u.failure->picture,
               &(Strip){.name = u.array.name.text,
                        .count = (int64_t)u.array.count,
                        .focus = index,
                        .lowest = index,
                        .highest = index,
                        .above = label.text,
                        .caption = "Blue elements had been written. Dashed ones had not.",
                        .is_empty = is_empty,
                        .self = &u});
    return u.failure;
}
