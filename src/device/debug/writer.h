// Finds the thread that wrote an element which %check found wrong.
#pragma once

#include "common/base/phrase.h"
#include "device/debug/rerun.h"

typedef struct {
    Phrase name;    // "c[2][5]"
    uint64_t array; // its address; 0 for the host's, which any array of that size may stand for
    size_t array_bytes, offset, size;
} WrongElement;

typedef struct {
    Culprit thread;
    uint64_t distance; // in bytes, from what it wrote to the element
} Writer;

// The first thread of the launch to write the element; failing that, the one that came nearest.
Writer writer_find(Rerun *rerun, const CheckLaunch *call, const WrongElement *wrong);
