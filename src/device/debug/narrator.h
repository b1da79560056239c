// What the files that record a warp's story share.
#pragma once

#include "device/check/site_map.h"
#include "device/debug/story.h"

// A loop that the warp is in.
typedef struct {
    Entry *entry;
    const Op *head, *end;
    uint32_t depth; // of its frame
} OpenLoop;

typedef struct {
    Story story;
    Follower follower;
    uint64_t block;
    bool (*wants)(const char *variable); // whether to show it
    VEC(OpenLoop) loops;
    const Op *op;   // that the warp is running
    Entry *barrier; // at which it waits
    uint8_t *ages;  // of each byte of shared memory
    Place jumped_from[LANES];
    size_t kept; // entries
    SiteMap memos;
    Arena arena;
} Narrator;

// ---- narrator.c

SimObserver narrator_events(Narrator *narrator);

// ---- rounds.c

Entry *rounds_add(Narrator *narrator, const Entry *entry); // gives its copy in the current round
Entry *rounds_current(Narrator *narrator);
Entry *rounds_last_part(const Entry *entry);  // or NULL
void rounds_keep_current(Narrator *narrator); // and those of the loops around it
void rounds_free_parts(Narrator *narrator, Entry *entry);

// Before each Op: leaves the loops that it is outside, and begins a round if it is a loop's head.
void rounds_follow(Narrator *narrator, const Op *op, const Step *step, uint32_t depth);
void rounds_close_loop(Narrator *narrator); // the innermost

// ---- contents.c

// Adds those of the variables that are shared to a barrier, to be filled in when it opens. Takes
// the list.
void contents_list(Narrator *narrator, Entry *barrier, const Activation *call, Variables variables);
void contents_on_access(void *self, const SimEvent *event, const SimAccess *access);
void contents_on_barrier(void *self, const SimEvent *event, const uint32_t *arrived);
