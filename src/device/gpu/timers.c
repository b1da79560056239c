#include "device/gpu/timers.h"

#include "common/base/clock.h"
#include "device/gpu/gpu.h"
#include "device/runtime/timeline.h"

#include <sched.h>

enum {
    MOST_TIMERS = 2048,
    COLLECT_EVERY = 32, // so that a few timers serve a long loop
    LONGEST_HOLD_MS = 2,
};

typedef struct {
    cudaEvent_t start, stop;
    int device;
    bool busy;
    Row *row;
    int timeline_event;
} Timer;

// A moment known on both clocks, from which a timeline's events are measured.
typedef struct {
    cudaEvent_t event;
    double host_ms; // 0 until it is recorded in this cell
} Origin;

static struct {
    VEC(Timer) timers;
    VEC(int) running; // oldest first
    Origin origins[RT_MAX_DEVICES];
    unsigned started;
} pool;

static void hand_over(const Timer *timer) {
    const Origin *origin = &pool.origins[timer->device];
    float ms = 0, since = 0;
    if (gpu.cudaEventElapsedTime(&ms, timer->start, timer->stop))
        return;
    report_time(timer->row, ms);
    if (timer->timeline_event >= 0 && origin->host_ms > 0 &&
        !gpu.cudaEventElapsedTime(&since, origin->event, timer->start))
        timeline_measured(timer->timeline_event, origin->host_ms + since,
                          origin->host_ms + since + ms);
}

static void collect(bool past_unfinished) {
    size_t kept = 0;
    bool stopped = rt.captures || rt.sticky;
    for (size_t i = 0; i < pool.running.count; i++) {
        Timer *timer = &pool.timers.at[pool.running.at[i]];
        if (stopped || gpu.cudaEventQuery(timer->stop)) {
            pool.running.at[kept++] = pool.running.at[i];
            stopped |= !past_unfinished;
            continue;
        }
        hand_over(timer);
        timer->busy = false;
    }
    pool.running.count = kept;
}

void timers_collect(void) {
    collect(true);
}

static int idle_timer(void) {
    for (size_t i = 0; i < pool.timers.count; i++)
        if (!pool.timers.at[i].busy &&
            (pool.timers.at[i].device == rt_device || !pool.timers.at[i].start))
            return (int)i;
    if (pool.timers.count == MOST_TIMERS)
        return -1;
    VEC_PUSH(&pool.timers, (Timer){0});
    return (int)pool.timers.count - 1;
}

static void set_origin(void) {
    Origin *origin = &pool.origins[rt_device];
    if (!timeline_wanted() || origin->host_ms > 0 || rt.captures ||
        (!origin->event && gpu.cudaEventCreateWithFlags(&origin->event, 0)))
        return;
    if (!gpu.cudaEventRecordWithFlags(origin->event, NULL, 0) &&
        !rt.cuda->cudaEventSynchronize(origin->event))
        origin->host_ms = clock_ms();
}

// -1 if none can be had now.
static int start_timer(cudaStream_t stream) {
    if (++pool.started % COLLECT_EVERY == 0)
        collect(false);
    set_origin();
    int index = idle_timer();
    if (index < 0)
        return -1;
    Timer *timer = &pool.timers.at[index];
    if (!timer->start && (gpu.cudaEventCreateWithFlags(&timer->stop, 0) ||
                          gpu.cudaEventCreateWithFlags(&timer->start, 0)))
        return -1;
    timer->device = rt_device;
    timer->busy = !gpu.cudaEventRecordWithFlags(timer->start, stream, 0);
    return timer->busy ? index : -1;
}

static void stop_timer(int index, cudaStream_t stream, Row *row, int timeline_event) {
    Timer *timer = &pool.timers.at[index];
    timer->row = row;
    timer->timeline_event = timeline_event;
    timer->busy = row && !gpu.cudaEventRecordWithFlags(timer->stop, stream, 0);
    if (timer->busy)
        VEC_PUSH(&pool.running, index);
}

void timers_begin_work(Span *span) {
    if (report_wants_timer(span))
        span->timer = start_timer(span->work.stream);
    span->started = span->work.blocks ? clock_ms() : 0;
}

void timers_end_work(Span *span, bool happened) {
    if (span->timer >= 0)
        stop_timer(span->timer, span->work.stream, happened ? span->row : NULL, span->timeline);
    else if (happened && span->started > 0)
        report_time(span->row, clock_ms() - span->started);
}

// ---- Holding a stream

static _Atomic uintptr_t releases;

// A launch may itself wait for the device, so the hold has to end unasked.
static void wait_for_release(void *releases_before) {
    double deadline_ms = clock_ms() + LONGEST_HOLD_MS;
    while (releases == (uintptr_t)releases_before && clock_ms() < deadline_ms)
        sched_yield();
}

// A host function would bring out what kernels have printed, and leave a gap in a busy timeline.
void timers_hold_stream(const Work *work) {
    if (rt.quiet || rt.captures || report_count_of(work) || gpu_may_hold_output() ||
        (timeline_wanted() && gpu.cudaStreamQuery(work->stream)))
        return;
    set_origin(); // which waits
    gpu.cudaLaunchHostFunc(work->stream, wait_for_release, rt_pointer(releases));
}

void timers_release_stream(void) {
    releases++;
}

// ---- Ending

void timers_forget_rows(void) {
    for (size_t i = 0; i < pool.timers.count; i++)
        pool.timers.at[i].busy = false;
    for (int device = 0; device < RT_MAX_DEVICES; device++)
        pool.origins[device].host_ms = 0;
    pool.running.count = 0;
}

void timers_reset(void) {
    for (size_t i = pool.running.count; i-- > 0;)
        if (pool.timers.at[pool.running.at[i]].device == rt_device)
            VEC_REMOVE(&pool.running, i);
    for (size_t i = 0; i < pool.timers.count; i++)
        if (pool.timers.at[i].device == rt_device)
            pool.timers.at[i] = (Timer){0};
    pool.origins[rt_device] = (Origin){0};
}
