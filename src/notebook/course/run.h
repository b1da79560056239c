// Has an exercise's cases run on the simulator, in a process of their own, and gathers the news.
#pragma once

#include "common/exercise/exercise.h"
#include "common/protocol/trial.h"
#include "notebook/session/magic.h"

enum { RUN_MAX_PRINTED_BYTES = 1500 };

// How far a run got. All but `notices` is about the last case that it began.
typedef struct {
    const Exercise *exercise;
    bool begun;
    size_t index;
    long long seed; // that gives this case the same inputs again
    Buf printed;
    json_t *report, *limits; // NULL unless the case ran to its end
    json_t *wrong;           // likewise: where its first wrong element is
    bool right;
    bool is_empty;   // it has an output, and wants nothing of any array
    json_t *notices; // bundles to display, by their gist
} Run;

// Tries the student's newest definitions on each case in turn.
Failure *run_answer(const MagicCall *call, const Exercise *exercise, long long seed, Run *run);

// Repeats the last case of `answer`, with the same inputs.
Failure *run_again(const MagicCall *call, const Run *answer, TrialPurpose purpose, Run *run);

void run_free(Run *run);
