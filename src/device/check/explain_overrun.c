// Explains an index outside its array: who went how far, in words and as a picture.
#include "device/check/overrun.h"
#include "device/check/strip.h"

static Phrase size_in_words(const Overrun *o) {
    const NamedArray *array = &o->array;
    if (o->count == 0)
        return o->region->size
                   ? phrase("only %s", phrase_count((long long)o->region->size, "byte").text)
                   : phrase("no elements at all");
    if (array->rank == 2)
        return phrase("only %zu rows of %zu", array->extents[0], array->extents[1]);
    if (array->rank == 3)
        return phrase("only %zu by %zu by %zu elements", array->extents[0], array->extents[1],
                      array->extents[2]);
    return phrase("%s%s (0 to %lld)", o->lowest < 0 ? "" : "only ",
                  phrase_count(o->count, "element").text, (long long)o->count - 1);
}

static void note_others(const Overrun *o, const SimFault *fault, int64_t index) {
    int64_t farthest = index < 0 ? o->lowest : o->highest;
    if (fault->thread_count < 2 || farthest == index) {
        explain_others(o->failure, fault->thread_count, fault->count_is_partial);
        return;
    }
    failure_note(o->failure, "%s%s did likewise, as far as %s.",
                 fault->count_is_partial ? "At least " : "",
                 phrase_count((long long)fault->thread_count - 1, "other thread").text,
                 words_element(&o->array, farthest).text);
}

static Overrun measure(const CheckLaunch *call, const SimFault *fault) {
    Overrun o = {
        .call = call, .region = fault->region, .place = words_fault_place(call, fault->stack)};
    o.array = words_variable(call, o.region, o.place, fault->size);
    o.count = (int64_t)o.array.count;
    o.lowest = words_index(&o.array, (int64_t)(fault->lowest_address - o.region->address));
    o.highest = words_index(&o.array, (int64_t)(fault->highest_address - o.region->address) +
                                          fault->size - 1);
    o.threads = (int64_t)sim_volume(call->launch.block);
    o.thread = (int64_t)sim_index(fault->thread, call->launch.block);
    if (o.region->kind != SIM_REGION_SHARED) {
        o.thread +=
            o.threads * (int64_t)(sim_index(fault->block, call->launch.grid) & INT64_MAX >> 11);
        o.threads *= (int64_t)(sim_volume(call->launch.grid) & INT64_MAX >> 10);
    }
    o.index = subscript_at(words_kernel_place(call), o.place, o.array.name.text);
    return o;
}

// The access is to a part of a struct, and there is no counting the structs.
static bool has_no_count(const Overrun *o) {
    bool may_be_one = o->array.scalar || o->region->kind == SIM_REGION_LOCAL;
    return o->region->size && (o->array.size_is_guessed || o->array.scalar) &&
           declaration_uses_member(o->place, o->array.name.text, may_be_one);
}

static Failure *explain_in_bytes(const Overrun *o, const SimFault *fault, bool wrapped) {
    int64_t byte = (int64_t)(fault->address - o->region->address), size = (int64_t)o->region->size;
    byte = byte >= 0 && byte < size ? size : byte;
    Phrase who = words_thread(o->call, fault->thread, fault->block);
    Failure *failure =
        failure_new(FAIL_OUT_OF_BOUNDS, o->place, "%s %s byte %lld of %s, but it has only %s",
                    who.text, words_did(fault->access), (long long)byte,
                    words_both_names(&o->array).text, phrase_count(size, "byte").text);
    explain_others(failure, fault->thread_count, fault->count_is_partial);
    if (wrapped)
        explain_unsigned(failure);
    failure_note(failure,
                 "Why: an index on this line leads %s. The place is given in bytes, since it is "
                 "within a struct.",
                 byte < 0 ? "before the start" : "past the end");
    failure_note(failure,
                 "Fix: keep each index from 0 to one less than its array's length, as in:" CODE
                 "if (i < n) { ... }");
    explain_origin(failure, o->call, o->region);
    return failure;
}

Failure *explain_overrun(const CheckLaunch *call, const SimFault *fault, bool wrapped) {
    Overrun o = measure(call, fault);
    if (has_no_count(&o))
        return explain_in_bytes(&o, fault, wrapped);
    int64_t index = words_index(&o.array, (int64_t)(fault->address - o.region->address));
    if (index >= 0 && index < o.count) // a wide access that begins inside
        index = o.count;
    o.lowest = index < 0 ? o.lowest : o.lowest < o.count ? o.count : o.lowest;
    Phrase who = words_thread(call, fault->thread, fault->block);
    o.failure =
        failure_new(FAIL_OUT_OF_BOUNDS, o.place, "%s %s %s, but %s has %s", who.text,
                    words_did(fault->access), words_element(&o.array, index).text,
                    o.array.named ? words_both_names(&o.array).text : "it", size_in_words(&o).text);
    note_others(&o, fault, index);
    if (wrapped)
        explain_unsigned(o.failure);
    overrun_blame(&o);

    Phrase label = phrase("%s %s here", who.text, words_did(fault->access));
    strip_draw(&o.failure->picture,
               &(Strip){.name = o.array.name.text,
                        .count = o.count,
                        .focus = index,
                        .lowest = o.lowest < index ? o.lowest : index,
                        .highest = o.highest > index ? o.highest : index,
                        .above = label.text,
                        .caption = "Blue elements exist. Red ones lie outside the array."});
    return o.failure;
}
