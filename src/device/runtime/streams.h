// What the front knows of the user's streams.
#pragma once

#include "device/runtime/state.h"

// Streams made with cudaStreamNonBlocking, which the default stream does not wait for.
size_t streams_unordered_count(void);
cudaStream_t streams_unordered_at(size_t index);

// Waits for the device if there are any, so that warpbook's own work is ordered with theirs.
cudaError_t streams_join(void);

void streams_note_capture(cudaStream_t stream); // it has begun
bool streams_capturing(cudaStream_t stream);

// A capture that a failed cell left open would make every later call fail.
void streams_end_captures(void);
