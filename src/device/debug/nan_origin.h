// Runs a launch step by step, to find where the NaNs and infinities that it stores come from.
#pragma once

#include "device/check/check.h"

typedef enum { STORED_INFINITY, STORED_NAN, STORED_AS_READ, STORED_KINDS } StoredKind;

// One of the launch's arrays. The search fills in the last two.
typedef struct {
    const SimRegion *region;
    const unsigned char *after; // its bytes as the launch left them
    bool is_awaited;            // the search goes on until this has had a NaN
    Buf accounts[STORED_KINDS]; // whole lines about the first of each kind; the caller frees them
    const SimRegion *read_from; // where STORED_AS_READ's was; or NULL
} NanArray;

typedef struct {
    Culprit nan_maker;
    uint64_t steps;
    bool is_cut; // it gave up
} NanOrigins;

// Writes to the arrays are the caller's to undo. Others are undone here.
NanOrigins nan_origin_find(const CheckLaunch *call, uint64_t most_steps, NanArray *arrays,
                           size_t count);
