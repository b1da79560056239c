// Runs a launch again, unseen, from a copy of the memory that it began with.
#pragma once

#include "device/check/check.h"
#include "device/sim/observer.h"

typedef struct Rerun Rerun;

// Before the launch. NULL if it cannot run twice, or can reach more than `*allowance` bytes, from
// which they are taken.
Rerun *rerun_prepare(const CheckLaunch *call, size_t *allowance);
void rerun_free(Rerun *rerun);

// After it. Blocks run in order, up to `last`. The observer sees those from `first` on. Memory is
// left as it was found. Returns NULL, or a fault that the caller frees.
SimFault *rerun_observe(Rerun *rerun, const SimObserver *observer, uint64_t first, uint64_t last);
