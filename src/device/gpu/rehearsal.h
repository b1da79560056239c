// Running a GPU's launch on a replica first, to find its mistakes, and keeping the time that this
// takes out of what the user measures.
#pragma once

#include "device/runtime/launch.h"

// Rehearses the launch if the cell's options ask for that, setting `failure` if it must not run.
// Returns an error that the GPU gave meanwhile.
cudaError_t rehearsal_run(const RtLaunch *launch, Failure **failure);

// Its time runs until the real launch has been made, which is slow with the host's caches cold.
void rehearsal_end(void);

bool rehearsal_user_is_timing(void); // by events, or by a clock that the cell has read

size_t rehearsal_gap(size_t size); // bytes to leave unused after an allocation of that size

// The user's events, which leave out the rehearsals between them.
cudaError_t rehearsal_record_event(cudaEvent_t event, cudaStream_t stream, unsigned flags);
cudaError_t rehearsal_time_between(float *ms, cudaEvent_t start, cudaEvent_t end);
cudaError_t rehearsal_destroy_event(cudaEvent_t event);

void rehearsal_cell_begin(void);
void rehearsal_cell_end(json_t *report); // adds the time that its rehearsals took
