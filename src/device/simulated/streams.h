// The inside of a simulated stream, for streams.c, captures.c and tuning.c.
#pragma once

#include "device/simulated/graphs.h"

#include <pthread.h>

typedef struct {
    cudaGraph_t graph;
    cudaStream_t origin;
    enum cudaStreamCaptureMode mode;
    pthread_t thread;
    unsigned long long id;
    bool spoiled;
    bool is_lent; // the graph is the user's, and outlasts the capture
} Capture;

// A stream's or an event's part in a capture.
typedef struct {
    Capture *capture; // or NULL
    NodeList last;
} Strand;

struct CUstream_st {
    unsigned flags;
    int priority, device;
    Queue queue;
    Strand strand;
    bool is_per_thread; // it is what cudaStreamPerThread means to...
    pthread_t thread;
    Hints hints;
};

cudaStream_t streams_find(cudaStream_t handle); // NULL if there is no such stream

// Which captures forbid this thread the calls that may wait for them.
extern _Thread_local enum cudaStreamCaptureMode streams_thread_mode;
