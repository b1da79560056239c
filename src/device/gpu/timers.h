// Pairs of CUDA events that time work on a GPU, read later so that the host never waits for them.
#pragma once

#include "device/runtime/report.h"

// The result goes to the span's row, and to its event of the timeline.
void timers_begin_work(Span *span);
void timers_end_work(Span *span, bool happened);

// An idle GPU stamps the first event at once, and a kernel's first launch takes the host some
// 70 µs. So that launch's stream is held until both events and the kernel are queued.
void timers_hold_stream(const Work *work);
void timers_release_stream(void);

void timers_collect(void);     // hands over the results of all that have finished
void timers_forget_rows(void); // drops the others
void timers_reset(void);       // the current device's events are about to be destroyed
