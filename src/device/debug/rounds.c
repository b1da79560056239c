// A story's entries, grouped by the rounds of loops. A long loop forgets its middle rounds as it
// goes.
#include "device/debug/narrator.h"

#include "common/base/text.h"

enum { MOST_KEPT = 20 * 1000 }; // entries

// ---- Entries

static void free_entry(Narrator *narrator, Entry *entry) {
    rounds_free_parts(narrator, entry);
    for (size_t i = 0; i < entry->shared.count; i++) {
        free(entry->shared.at[i].bits);
        free(entry->shared.at[i].ages);
    }
    free(entry->shared.at);
    narrator->barrier = narrator->barrier == entry ? NULL : narrator->barrier;
    narrator->kept--;
    free(entry);
}

void rounds_free_parts(Narrator *narrator, Entry *entry) {
    for (size_t i = 0; i < entry->parts.count; i++)
        free_entry(narrator, entry->parts.at[i]);
    free((void *)entry->parts.at);
}

Entry *rounds_last_part(const Entry *entry) {
    return entry->parts.count ? entry->parts.at[entry->parts.count - 1] : NULL;
}

static const OpenLoop *innermost_loop(const Narrator *narrator) {
    return narrator->loops.count ? &narrator->loops.at[narrator->loops.count - 1] : NULL;
}

Entry *rounds_current(Narrator *narrator) {
    const OpenLoop *open = innermost_loop(narrator);
    return open ? rounds_last_part(open->entry) : &narrator->story.whole;
}

static Entry *add_to(Narrator *narrator, Entry *whole, const Entry *entry) {
    assert(whole); // an open loop always has a round
    VEC_PUSH(&whole->parts, memcpy(mem_alloc(sizeof *entry), entry, sizeof *entry));
    narrator->story.cut |= ++narrator->kept > MOST_KEPT;
    return rounds_last_part(whole);
}

Entry *rounds_add(Narrator *narrator, const Entry *entry) {
    return add_to(narrator, rounds_current(narrator), entry);
}

// ---- Loops

void rounds_keep_current(Narrator *narrator) {
    for (size_t i = 0; i < narrator->loops.count; i++)
        rounds_last_part(narrator->loops.at[i].entry)->went_wrong = true;
}

static void forget_a_middle_round(Narrator *narrator, Entry *loop) {
    for (size_t i = STORY_FIRST_ROUNDS; i + STORY_FIRST_ROUNDS < loop->parts.count; i++) {
        if (loop->parts.at[i]->went_wrong)
            continue;
        free_entry(narrator, loop->parts.at[i]);
        VEC_REMOVE(&loop->parts, i);
        return;
    }
}

// The last time round, most loops only find that they have finished.
void rounds_close_loop(Narrator *narrator) {
    Entry *loop = narrator->loops.at[--narrator->loops.count].entry, *last = rounds_last_part(loop);
    for (size_t i = 0; i < last->parts.count; i++)
        if (!last->parts.at[i]->steers_loop)
            return;
    free_entry(narrator, last);
    loop->parts.count--;
    loop->number--;
}

// A `for` sets its counter before a round begins, but it reads best as the round's first row.
static void move_counters(Entry *from, size_t end, Entry *round, Place heading) {
    size_t first = end;
    while (first && from->parts.at[first - 1]->kind == ENTRY_ASSIGNMENT &&
           source_same_line(from->parts.at[first - 1]->place, heading))
        first--;
    for (size_t i = first; i < end; i++) {
        from->parts.at[first]->steers_loop = true;
        VEC_PUSH(&round->parts, from->parts.at[first]);
        VEC_REMOVE(&from->parts, first);
    }
}

// Whether the loop's line has `for (...)` and no more, so that all it assigns are counters.
static bool is_bare_for(Place place) {
    size_t length = 0, semicolons = 0;
    const char *line = source_line(place, &length);
    for (size_t i = 0; i < length; i++)
        semicolons += line[i] == ';';
    return semicolons == 2 && text_starts(line + strspn(line, " \t"), "for");
}

// A call that it makes is within it too.
static bool is_within(const OpenLoop *loop, const Op *op, uint32_t depth) {
    return depth > loop->depth || (depth == loop->depth && loop->head <= op && op <= loop->end);
}

void rounds_follow(Narrator *narrator, const Op *op, const Step *step, uint32_t depth) {
    const OpenLoop *open = innermost_loop(narrator);
    for (; open && !is_within(open, op, depth); open = innermost_loop(narrator))
        rounds_close_loop(narrator);
    if (!step || !step->loop_end || !step->place.source)
        return;
    Entry *loop = open && open->head == op && open->depth == depth ? open->entry : NULL;
    Entry *before = rounds_current(narrator);
    size_t end = before->parts.count;
    if (!loop) {
        loop = rounds_add(narrator, &(Entry){ENTRY_LOOP, .place = step->place});
        VEC_PUSH(&narrator->loops, (OpenLoop){loop, op, step->loop_end, depth});
    }
    if (loop->parts.count >= STORY_MOST_ROUNDS)
        forget_a_middle_round(narrator, loop);
    Entry *round = add_to(narrator, loop, &(Entry){ENTRY_ROUND, .number = ++loop->number});
    if (is_bare_for(loop->place))
        move_counters(before, end, round, loop->place);
}
