// What a call to a library has to do, from which the simulator estimates its time.
#pragma once

#include <stdbool.h>

typedef struct {
    double flops, bytes; // the bytes are read or written
    double steps;        // that the device takes in turn, each as long as a queued launch
    double launches;     // that the host makes, beyond the first
    bool in_double;
    bool is_product;     // of matrices, whose kernels are slow to start
    bool is_scattered;   // it does not go through memory in order
    double tensor_flops; // in half precision, or as many as would take the tensor cores as long
} RtEffort;

void rt_library_effort(RtEffort effort); // adds to that of the call under way
