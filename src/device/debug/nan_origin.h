// Runs a launch step by step, to find where the NaNs and infinities that it stores come from.
#pragma once

#include "device/check/check.h"

typedef enum { STORED_INFINITY, STORED_NAN, STORED_AS_READ, STORED_KINDS } StoredKind;

typedef struct {
    Buf accounts[STORED_KINDS]; // whole lines about the first of each kind; the caller frees them
    const SimRegion *stored_in; // where the last of those accounted for went; or NULL
    const SimRegion *read_from; // where STORED_AS_READ's was; or NULL
    Culprit nan_maker;
    uint64_t steps;
    bool is_cut; // it gave up
} NanOrigins;

// Writes to the regions that `is_restored` names are the caller's to undo. Others are undone here.
NanOrigins nan_origin_find(const CheckLaunch *call, uint64_t most_steps,
                           bool (*is_restored)(const SimRegion *region));
