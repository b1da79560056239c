// No instruction is slowed for this. A small launch's arrays are copied before it runs. If they
// afterwards hold such a value, they are put back, and the launch is run again step by step.
//
// What is found is filed under the pattern that those values make in each array. So it is given
// only for the array that it is about, or a copy of it, on the host or on either device.
#include "device/debug/first_nan.h"

#include "common/base/text.h"
#include "common/protocol/options.h"
#include "device/check/allocation.h"
#include "device/check/words.h"
#include "device/debug/nan_origin.h"
#include "device/sim/state.h"

#include <stdlib.h>

enum { MOST_ARRAYS = 32, MOST_RERUNS = 8, MOST_TRAILS = 16, NO_PATTERN = 0 };

// What a cell may spend.
typedef struct {
    size_t launch_bytes, bytes, launches;
    uint64_t steps;
} Allowance;

static const Allowance usual = {256 << 10, 1 << 20, 256, 1 << 20};
static const Allowance thorough = {256 << 20, 512 << 20, 1 << 16, 1 << 24};

static struct {
    size_t number;
    Allowance left;
    size_t reruns;
    bool is_thorough;
} cell;

// Where the NaNs and infinities of one array came from.
typedef struct {
    uint64_t pattern;
    size_t cell;
    uint64_t address;
    bool is_shared; // another array of that cell had the same pattern, from another origin
    Buf accounts[STORED_KINDS];
} Trail;

// Why a launch was not followed.
typedef enum { GAP_NONE, GAP_ALLOWANCE, GAP_TOO_LARGE, GAP_UNREPEATABLE, GAP_ON_GPU } Gap;

// It outlasts the cell, since the comparison may come in a later one.
static struct {
    VEC(Trail) trails;     // oldest first
    size_t launching_cell; // the latest to launch a kernel of the user's
    Gap gap;               // in that cell
    size_t unseen_cell;    // the latest with any launch that was not followed
    bool is_asked;         // the user has been told to launch again
} known;

typedef struct {
    const SimRegion *region;
    size_t element_size;
    uint64_t before, after; // its patterns
} Given;

// The arrays that the running launch was given.
static struct {
    Given arrays[MOST_ARRAYS];
    size_t count;
    unsigned char *bytes;
} kept;

// ---- Patterns and trails

// The infinities and NaNs that arithmetic gives, as floats or as the high halves of doubles.
static bool is_marked(uint32_t word) {
    return (word & 0x7f800000) == 0x7f800000 && (!(word & 0x7ffff) || word == 0x7fffffff);
}

static uint64_t add_to_pattern(uint64_t pattern, size_t offset, bool is_nan) {
    return ((pattern + 2 * offset + is_nan) * UINT64_C(0x9e3779b97f4a7c15)) | 1;
}

// A hash of where they are, and of which are NaNs.
static uint64_t pattern_of(const unsigned char *bytes, size_t size, size_t element_size) {
    uint64_t pattern = NO_PATTERN;
    bool is_narrow = element_size == sizeof(uint16_t);
    for (size_t at = 1; is_narrow && at < size; at += sizeof(uint16_t))
        if ((bytes[at] & 0x7c) == 0x7c) // true of both 16-bit formats
            pattern = add_to_pattern(pattern, at, bytes[at - 1] & 0x7f);
    for (size_t at = 0; !is_narrow && at + sizeof(uint32_t) <= size; at += sizeof(uint32_t)) {
        uint32_t word = 0;
        memcpy(&word, bytes + at, sizeof word);
        if (is_marked(word))
            pattern = add_to_pattern(pattern, at, word & 0x7fffff);
    }
    return pattern;
}

static Trail *trail_of(uint64_t pattern) {
    for (size_t i = 0; i < known.trails.count; i++)
        if (known.trails.at[i].pattern == pattern)
            return &known.trails.at[i];
    return NULL;
}

static void forget(Trail *trail) {
    for (size_t i = 0; i < STORED_KINDS; i++)
        buf_free(&trail->accounts[i]);
    VEC_REMOVE(&known.trails, (size_t)(trail - known.trails.at));
}

static bool has_maker(const Buf *accounts) {
    return accounts[STORED_INFINITY].length || accounts[STORED_NAN].length;
}

static bool has_other_maker(const Trail *trail, const Buf *accounts) {
    StoredKind kind = accounts[STORED_NAN].length ? STORED_NAN : STORED_INFINITY;
    return !text_equal(buf_text(&trail->accounts[kind]), buf_text(&accounts[kind]));
}

static bool has_account(const Buf *accounts) {
    return has_maker(accounts) || accounts[STORED_AS_READ].length;
}

static void remember(uint64_t pattern, uint64_t address, const Buf *accounts) {
    Trail *old = trail_of(pattern);
    bool is_shared =
        old && old->cell == cell.number &&
        (old->is_shared || (old->address != address && has_other_maker(old, accounts)));
    if (old || known.trails.count == MOST_TRAILS)
        forget(old ? old : known.trails.at);
    if (!has_account(accounts))
        return;
    Trail trail = {pattern, cell.number, address, .is_shared = is_shared};
    for (size_t i = 0; i < STORED_KINDS; i++)
        buf_puts(&trail.accounts[i], buf_text(&accounts[i]));
    VEC_PUSH(&known.trails, trail);
}

// ---- At a comparison

static void mention_gap(Failure *failure) {
    static const char *const remedies[] = {
        [GAP_ALLOWANCE] = "If a kernel of yours made that value, run its launch again, and this "
                          "error will say at which line.",
        [GAP_TOO_LARGE] = "If a kernel of yours made that value, try a smaller size or fewer "
                          "launches, and this error will say at which line.",
        [GAP_UNREPEATABLE] = "Such values are not traced in kernels that use malloc, launches or "
                             "function pointers. %%watch shows what each line gives.",
        [GAP_ON_GPU] = "If a kernel of yours made that value, launch it again after %sanitize full "
                       "to learn at which line."};
    if (known.gap)
        failure_note(failure, "%s", remedies[known.gap]);
    known.is_asked |= known.gap == GAP_ALLOWANCE;
}

// Failing its own trail, the latest may be to blame, since it may have been sliced or summed.
void first_nan_explain(Failure *failure, const void *numbers, size_t count, size_t element_size) {
    uint64_t pattern = pattern_of(numbers, count * element_size, element_size);
    const Trail *trail = trail_of(pattern);
    bool is_sure = trail && trail->cell >= known.unseen_cell;
    if (!trail && pattern && known.trails.count)
        trail = &known.trails.at[known.trails.count - 1];
    bool is_old = trail && trail->cell < known.launching_cell;
    if (!trail || (is_old && !is_sure)) {
        mention_gap(failure);
        return;
    }
    if (!is_sure || trail->is_shared)
        failure_note(failure, "It may have come from this.");
    bool is_made = has_maker(trail->accounts);
    for (size_t i = 0; i < STORED_KINDS; i++)
        if (is_made != (i == STORED_AS_READ))
            buf_puts(&failure->detail, buf_text(&trail->accounts[i]));
    if (!is_sure)
        mention_gap(failure);
}

// ---- After a launch

static const Given *given_as(const SimRegion *region) {
    for (size_t i = 0; i < kept.count; i++)
        if (kept.arrays[i].region == region)
            return &kept.arrays[i];
    return NULL;
}

static bool is_changed(const Given *array) {
    return array->after && array->after != array->before;
}

// Memory that is the same is not written, since it may be read-only.
static void exchange(void) {
    unsigned char *copy = kept.bytes;
    for (size_t i = 0; i < kept.count; copy += kept.arrays[i++].region->size) {
        const SimRegion *region = kept.arrays[i].region;
        for (size_t at = 0; at < region->size; at++) {
            unsigned char byte = region->host[at];
            if (byte != copy[at])
                region->host[at] = copy[at];
            copy[at] = byte;
        }
    }
}

static void note_gap(Gap gap) {
    known.gap = gap == GAP_ALLOWANCE && cell.is_thorough ? GAP_TOO_LARGE : gap;
}

static NanOrigins rerun(const CheckLaunch *call, NanArray *arrays) {
    cell.reruns++;
    for (size_t i = 0, at = 0; i < kept.count; at += kept.arrays[i++].region->size) {
        const Given *given = &kept.arrays[i];
        arrays[i] = (NanArray){given->region, kept.bytes + at, .is_awaited = is_changed(given)};
    }
    exchange();
    NanOrigins found = nan_origin_find(call, cell.left.steps, arrays, kept.count);
    exchange();
    cell.left.steps -= found.steps < cell.left.steps ? found.steps : cell.left.steps;
    return found;
}

// The trail that an array brought to the launch from earlier in this cell, if any has one.
static const Trail *fresh_trail(void) {
    const Trail *found = NULL;
    for (size_t i = 0; i < kept.count; i++) {
        const Trail *trail = trail_of(kept.arrays[i].before);
        if (trail && trail->cell == cell.number && (!found || trail->accounts[STORED_NAN].length))
            found = trail;
    }
    return found;
}

// What a launch only passed on was first made earlier.
static void inherit(Buf *accounts, const Trail *earlier) {
    for (size_t i = 0; earlier && i < STORED_KINDS; i++) {
        if (earlier->accounts[i].length)
            buf_truncate(&accounts[i], 0);
        buf_puts(&accounts[i], buf_text(&earlier->accounts[i]));
    }
}

// Once a cell has made an infinity, its later launches are run again only if they spread it.
static void investigate(const CheckLaunch *call, bool has_changed, CheckOutcome *outcome) {
    const Trail *earlier = fresh_trail();
    if (earlier && !has_changed)
        return;
    NanArray arrays[MOST_ARRAYS] = {0};
    bool may_rerun = cell.reruns < MOST_RERUNS && cell.left.steps;
    NanOrigins found = may_rerun ? rerun(call, arrays) : (NanOrigins){.is_cut = true};
    outcome->nan_maker = found.nan_maker;
    if (found.is_cut)
        note_gap(GAP_ALLOWANCE);
    for (size_t i = 0; i < kept.count; i++) {
        const Given *source = given_as(arrays[i].read_from);
        if (source)
            inherit(arrays[i].accounts, trail_of(source->before));
        else if (!may_rerun && is_changed(&kept.arrays[i]))
            inherit(arrays[i].accounts, earlier);
    }
    for (size_t i = 0; i < kept.count; i++) {
        const Given *given = &kept.arrays[i];
        if (is_changed(given) || (given->after && has_account(arrays[i].accounts)))
            remember(given->after, given->region->address, arrays[i].accounts);
        for (size_t kind = 0; kind < STORED_KINDS; kind++)
            buf_free(&arrays[i].accounts[kind]);
    }
}

static void finish(void *self, CheckOutcome *outcome) {
    bool has_any = false, has_changed = false;
    for (Given *array = kept.arrays; array < kept.arrays + kept.count && !outcome->fatal; array++) {
        array->after = pattern_of(array->region->host, array->region->size, array->element_size);
        has_any |= array->after != NO_PATTERN;
    }
    const unsigned char *copy = kept.bytes;
    for (Given *array = kept.arrays; array < kept.arrays + kept.count && has_any; array++) {
        array->before = pattern_of(copy, array->region->size, array->element_size);
        has_changed |= is_changed(array);
        copy += array->region->size;
    }
    if (has_any)
        investigate(self, has_changed, outcome);
    free(kept.bytes);
}

// ---- Before it

static bool has_floats(const SimProgram *program) {
    for (size_t i = 0; i < program->functions.count; i++)
        for (size_t k = 0; k < program->functions.at[i]->op_count; k++)
            if (type_is_float(program->functions.at[i]->ops[k].form->type))
                return true;
    return false;
}

static size_t element_size_of(const CheckLaunch *call, const SimRegion *region) {
    uint64_t address = 0;
    for (size_t i = 0; i < call->argument_count && i < call->launch.kernel->parameter_count; i++)
        if (allocation_pointer(call, i, &address) && address - region->address < region->size)
            return call->arguments[i].element_size;
    return region->user ? allocation_of(region)->element_size : 0;
}

// Returns their size.
static size_t find_arrays(const CheckLaunch *call) {
    size_t bytes = kept.count = 0;
    for (size_t at = 0; at + sizeof(uint64_t) <= call->launch.kernel->parameter_bytes;
         at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)call->launch.parameters + at, sizeof word);
        const SimRegion *region = sim_find(call->sim, word);
        if (region && !given_as(region) && kept.count < MOST_ARRAYS) {
            kept.arrays[kept.count++] =
                (Given){region, .element_size = element_size_of(call, region)};
            bytes += region->size;
        }
    }
    return bytes;
}

// A kernel that allocates, launches, or tells the host how it is getting on cannot run twice
// unseen.
static bool can_rerun(const CheckLaunch *call) {
    const Reach *reach = &((const KernelCode *)call->launch.kernel)->reach;
    for (size_t i = 0; reach->signals && i < kept.count; i++)
        if (kept.arrays[i].region->kind == SIM_REGION_PINNED)
            return false;
    return !reach->uses_heap && !reach->calls_runtime && !reach->calls_pointers;
}

static void note_users_launch(void) {
    if (known.launching_cell != cell.number)
        known.gap = GAP_NONE;
    known.launching_cell = cell.number;
}

static bool pass_by(Gap gap) {
    known.unseen_cell = cell.number;
    if (gap)
        note_gap(gap);
    return false;
}

void first_nan_pass_by(bool is_users) {
    if (is_users)
        note_users_launch();
    pass_by(is_users ? GAP_ON_GPU : GAP_NONE);
}

static bool start(const CheckLaunch *call, Observer *observer) {
    if (call->bounds_only || !words_kernel_place(call).source)
        return pass_by(GAP_NONE);
    note_users_launch();
    if (!cell.left.launches)
        return pass_by(GAP_ALLOWANCE);
    cell.left.launches--;
    size_t bytes = find_arrays(call);
    if (!bytes || !has_floats(call->launch.module->program))
        return false;
    if (!can_rerun(call))
        return pass_by(GAP_UNREPEATABLE);
    kept.bytes = bytes <= cell.left.launch_bytes && bytes <= cell.left.bytes ? malloc(bytes) : NULL;
    if (!kept.bytes)
        return pass_by(GAP_ALLOWANCE);
    cell.left.bytes -= bytes;
    for (size_t i = 0, at = 0; i < kept.count; at += kept.arrays[i++].region->size)
        memcpy(kept.bytes + at, kept.arrays[i].region->host, kept.arrays[i].region->size);
    *observer = (Observer){.self = (void *)call, .finish = finish};
    return true;
}

// Having been asked for, the next cell that launches is followed thoroughly.
static void cell_begin(const json_t *options) {
    Sanitize sanitize = options_sanitize(options);
    known.is_asked &= !cell.is_thorough || known.launching_cell != cell.number;
    cell.number++;
    cell.is_thorough = sanitize == SANITIZE_FULL || known.is_asked ||
                       json_is_true(json_object_get(options, "compares"));
    cell.left = cell.is_thorough ? thorough : sanitize == SANITIZE_AUTO ? usual : (Allowance){0};
    cell.reruns = 0;
}

const ObserverKind first_nan_kind = {cell_begin, start, NULL};
