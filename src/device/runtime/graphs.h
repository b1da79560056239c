// Graphs and Arrays. A graph runs its work long after the front has seen it, so the front keeps a
// list of the Arrays' buffers that any graph names, and each launch of a graph counts as using
// them.
#pragma once

#include "device/runtime/state.h"

void graphs_note_uses(RtUse *uses, size_t count); // and marks them as kept
