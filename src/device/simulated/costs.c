#include "device/simulated/costs.h"

#include "common/cards/cards.h"

#include <math.h>

// The driver copies pageable memory through a pinned buffer of its own. On an H200, an upload of
// 1 MB returned while its stream was still busy, and one of 16 MB did not.
enum { STAGING_BYTES = 1 << 20 };

static double us(double microseconds) {
    return microseconds / 1e3;
}

// For bytes at GB/s, or operations at GFLOP/s.
static double at_rate(double amount, double rate) {
    return amount / rate / 1e6;
}

double cost_of_call(CallKind kind) {
    const Card *card = card_simulated();
    switch (kind) {
    case CALL_EVENT: return us(card->events_us);
    case CALL_WAIT: return us(card->wait_call_us);
    case CALL_WAKE: return us(fmax(card->launch_and_wait_us - card->launch_events_us, 0));
    case CALL_GRAPH: return us(card->graph_call_us);
    case CALL_MALLOC: return us(card->malloc_us);
    case CALL_FREE: return us(card->free_us);
    }
    return 0;
}

double cost_of_pinning(size_t bytes) {
    return cost_of_call(CALL_MALLOC) + at_rate((double)bytes, card_simulated()->pin_gb_s);
}

// ---- Kernels

// The latency is what makes two events round an empty launch come out as they were measured.
Cost cost_of_launch(double ms, double share, const char *limit, bool in_graph) {
    const Card *card = card_simulated();
    double latency_us = card->launch_events_us - card->launch_call_us - card->launch_queued_us;
    return (Cost){.call_ms = us(card->launch_call_us),
                  .latency_ms = us(latency_us),
                  .ms = ms + us(in_graph ? card->graph_node_us : card->launch_queued_us),
                  .engine = ON_MULTIPROCESSORS,
                  .share = share,
                  .limit = limit};
}

// Both were fitted to an H200's times for bench/timing/libraries.cu.
#define HOPPER_GAIN 1.85     // of its own tensor instructions, which libraries use, over wmma
#define SCATTERED_SHARE 0.65 // of a copy's rate

static double tensor_gflop_s(const Card *card) {
    const double flops = 2 * 16 * 16 * 16; // of the product that was measured
    return flops / card->tensor_cycles * SCHEDULERS * card->multiprocessors * card->clock_mhz /
           1e3 * (card->major == 9 ? HOPPER_GAIN : 1);
}

// A library runs near the card's best, unless it waits for the host's launches. A product starts as
// slowly as the smallest that was measured.
Cost cost_of_library(RtEffort effort) {
    const Card *card = card_simulated();
    double arithmetic =
        at_rate(effort.flops, effort.in_double ? card->dgemm_gflop_s : card->sgemm_gflop_s) +
        at_rate(effort.tensor_flops, tensor_gflop_s(card));
    double memory = at_rate(effort.bytes, 2 * card->device_copy_gb_s *
                                              (effort.is_scattered ? SCATTERED_SHARE : 1));
    double busy = fmax(arithmetic, memory);
    double steps =
        (effort.steps + effort.launches) * us(card->launch_queued_us) +
        (effort.is_product ? us(fmax(card->gemm_events_us - card->launch_events_us, 0)) : 0);
    steps = fmax(steps, effort.launches * us(card->launch_call_us) - busy);
    const char *limit = steps > busy ? "launch" : arithmetic > memory ? "arithmetic" : "DRAM";
    return cost_of_launch(steps + busy, busy / (steps + busy + 1e-9), limit, false);
}

double cost_of_faults(size_t bytes, bool to_device) {
    const Card *card = card_simulated();
    if (!to_device)
        return at_rate((double)bytes, card->fault_to_host_gb_s);
    double first = bytes ? us(fmax(card->fault_us - card->launch_events_us, 0)) : 0;
    return fmax(first, at_rate((double)bytes, card->fault_to_device_gb_s));
}

double cost_of_reaching_host(size_t bytes) {
    return at_rate((double)bytes, card_simulated()->pinned_to_device_gb_s);
}

Cost cost_of_callback(double ms) {
    const Card *card = card_simulated();
    return (Cost){.call_ms = us(card->launch_call_us), .ms = ms + us(card->launch_and_wait_us)};
}

// ---- Copies

static Cost transfer(EngineKind engine, size_t bytes, double gb_s, const char *limit) {
    const Card *card = card_simulated();
    double least_us = card->copy_call_us + card->copy_queued_us;
    return (Cost){.call_ms = us(card->copy_call_us),
                  .latency_ms =
                      fmax(us(card->copy_to_host_us - least_us) - cost_of_call(CALL_WAKE), 0),
                  .ms = us(card->copy_queued_us) + at_rate((double)bytes, gb_s),
                  .engine = engine,
                  .share = 1,
                  .limit = limit};
}

// Staging is quicker from the host's cache. The two rates were measured at these two sizes.
static double pageable_gb_s(size_t bytes, bool to_device) {
    const Card *card = card_simulated();
    const double cached_bytes = 8 << 20, large_bytes = 64 << 20;
    double cached = to_device ? card->cached_to_device_gb_s : card->cached_to_host_gb_s;
    double large = to_device ? card->pageable_to_device_gb_s : card->pageable_to_host_gb_s;
    cached = cached > 0 ? cached : large; // it was not measured
    double missed = fmin(fmax(((double)bytes - cached_bytes) / (large_bytes - cached_bytes), 0), 1);
    return 1 / ((1 - missed) / cached + missed / large);
}

static Cost over_the_bus(size_t bytes, bool to_device, bool pinned) {
    const Card *card = card_simulated();
    EngineKind engine = to_device ? ON_WAY_TO_DEVICE : ON_WAY_TO_HOST;
    double pageable = pageable_gb_s(bytes, to_device);
    if (!pinned && bytes > STAGING_BYTES) {
        Cost cost = transfer(engine, bytes, pageable, "pageable memory");
        cost.holds_host = true;
        return cost;
    }
    Cost cost =
        transfer(engine, bytes, to_device ? card->pinned_to_device_gb_s : card->pinned_to_host_gb_s,
                 pinned ? "PCIe" : "pageable memory");
    cost.crowded_ms = fmax(cost.ms, transfer(engine, bytes, card->pinned_both_ways_gb_s, NULL).ms);
    cost.staging_ms = pinned ? 0 : at_rate((double)bytes, pageable);
    cost.call_ms += cost.staging_ms;
    return cost;
}

Cost cost_of_copy(CopyEnd to, CopyEnd from, size_t bytes) {
    const Card *card = card_simulated();
    if (to == END_DEVICE && from == END_DEVICE)
        return transfer(ON_MULTIPROCESSORS, bytes, card->device_copy_gb_s, "DRAM");
    if (to != END_DEVICE && from != END_DEVICE) // as fast as the host fills the staging buffer
        return transfer(ON_NO_ENGINE, bytes, pageable_gb_s(bytes, true), "pageable memory");
    return over_the_bus(bytes, to == END_DEVICE, to == END_PINNED || from == END_PINNED);
}

Cost cost_of_peer_copy(size_t bytes) {
    return over_the_bus(bytes, false, true);
}

Cost cost_of_fill(size_t bytes) {
    return transfer(ON_MULTIPROCESSORS, bytes, card_simulated()->fill_gb_s, "DRAM");
}

Cost cost_of_prefetch(size_t bytes, bool to_device) {
    return transfer(to_device ? ON_WAY_TO_DEVICE : ON_WAY_TO_HOST, bytes,
                    card_simulated()->prefetch_gb_s, "PCIe");
}
