// One warp's story, as %%watch records it and draws it.
#pragma once

#include "common/show/view.h"
#include "device/debug/value.h"

enum {
    STORY_SUBSCRIPTS = 3,
    STORY_FIRST_ROUNDS = 2, // a loop keeps these, and its latest
    STORY_MOST_ROUNDS = 11,
    STORY_SHARED_ELEMENTS = 4224, // of an array, at a barrier
};

typedef enum {
    ENTRY_ASSIGNMENT,
    ENTRY_STORE,
    ENTRY_TEST,
    ENTRY_SHUFFLE, // its values, if it has a type, are those on offer
    ENTRY_DEED,    // such as a return, which has lanes and no values
    ENTRY_FAULT,
    ENTRY_BARRIER,
    ENTRY_LOOP,
    ENTRY_ROUND,
} EntryKind;

typedef enum { NEVER_WRITTEN, WRITTEN_EARLIER, JUST_WRITTEN } Age;

// A shared variable's numbers. Those of a struct are each a variable of their own.
typedef struct {
    Phrase name;
    const DataType *type;
    size_t offset, stride; // in the block's shared memory
    size_t count, kept;
    size_t width; // of the rows of a matrix; 0 for a flat array
    bool is_array;
    uint64_t *bits;
    uint8_t *ages;
} Contents;

typedef struct Entry {
    EntryKind kind;
    Place place;
    unsigned depth; // of calls
    uint32_t lanes;

    Phrase label;
    const DataType *type;
    uint64_t bits[LANES];
    unsigned subscript_count; // those that the label leaves as "…"
    int32_t subscripts[STORY_SUBSCRIPTS][LANES];
    uint8_t piece_size;     // if a store wrote only part of the number: how many bytes
    uint8_t sources[LANES]; // of a shuffle
    bool steers_loop;       // a test, or the counter of a `for`
    bool is_unfinished;     // a loop in which the story broke off
    bool went_wrong;        // a round that is never folded away

    VEC(Contents) shared;      // at a barrier
    VEC(struct Entry *) parts; // a loop's rounds, or what happened in a round
    size_t number;             // of a round, from 1; of a loop, how many it had
} Entry;

typedef struct {
    const CheckLaunch *call;
    SimDim block;
    unsigned warp, lane_count;
    Phrase remark;   // on the choice of warp; may be empty
    uint32_t marked; // the lane that the remark is about, as a bit
    Entry whole;     // as a round
    bool cut;        // it was too long to record
} Story;

void story_draw(View *view, const Story *story, size_t most_bytes);

// store.c: fills in the label, type, lanes and values of what an st, atom or red is about to write.
// That is the number which begins `offset` bytes into it. Returns the variable's name; "" if it is
// none of the user's. `guess` remembers which variable this Op went through the last time, and
// starts as NULL.
// `last` is the story's latest entry, or NULL.
Phrase story_describe_store(Entry *entry, const Activation *call, const Op *op, size_t offset,
                            const Entry *last, const Variable **guess);

// Whether both are pieces of one number, so that the later says all.
bool story_continues(const Entry *last, const Entry *entry);

// Turns a pointer into an index: "p = &a[…]". Keeps only the lanes that point into the same
// array as the first.
void story_describe_pointer(Entry *entry, const Activation *call);
