// Prices one warp's access for the multiprocessor, and cuts a global one into its lines.
#include "device/timing/traffic.h"

#include <math.h>

// How many lanes, at most, want one of `count` places. `place` gives a lane's, or is negative.
static unsigned most_at_one(const int place[LANES], uint32_t lanes) {
    uint8_t wanted[LINE_BYTES] = {0}, most = 0;
    FOR_EACH_LANE(lane, lanes)
    if (place[lane] >= 0 && ++wanted[place[lane]] > most)
        most++;
    return most;
}

// ---- Shared, local and constant memory

// Lanes take turns at a bank even for the same word. Floats and 64-bit integers are updated by a
// loop that tries again when another lane, or another warp, got there first.
static void touch_shared_atomic(const Card *card, const MachineOp *made, unsigned passes,
                                const SimEvent *event, const SimAccess *access, Touch *touch) {
    int banks[LANES];
    FOR_EACH_LANE(lane, event->lanes)
    banks[lane] = (int)(access->address[lane] / BANK_BYTES % BANKS);
    double turns = made->combines_lanes ? passes : most_at_one(banks, event->lanes);
    double rivals = made->one_address ? ceil((double)event->block->threads / LANES) / 2 : 1;
    touch->l1 = (float)(turns * (made->swaps ? card->shared_swap_cycles * fmax(rivals, 1)
                                             : card->shared_atomic_cycles));
    touch->latency =
        (float)(made->swaps ? turns * card->shared_swap_latency : card->shared_latency + touch->l1);
}

static void touch_shared(const Card *card, const MachineOp *made, OpTally *tally,
                         const SimEvent *event, const SimAccess *access, Touch *touch) {
    touch->latency = (float)card->shared_latency;
    if (made->merged)
        return;
    uint64_t addresses[LANES];
    SimAccess wide = machine_access(made, access, addresses);
    unsigned passes = cost_of(tally->memo, event, &wide).actual;
    touch->l1 = (float)passes;
    touch->latency += 2 * (touch->l1 - 1);
    if (access->kind == SIM_ATOMIC)
        touch_shared_atomic(card, made, passes, event, access, touch);
}

// Threads' own arrays are interleaved, so each different index is a line. They are read from L1,
// but every store also goes on to L2.
static void touch_own(const Card *card, OpTally *tally, const SimEvent *event,
                      const SimAccess *access, Touch *touch) {
    double different = (double)cost_of(tally->memo, event, access).bytes / access->size;
    if (access->space == SIM_LOCAL)
        touch->l1 = (float)(ceil((double)access->size / BANK_BYTES) *
                            fmax(1, different * card->l1_line_cycles));
    else
        touch->l1 = (float)(different * card->constant_cycles);
    touch->latency = (float)card->l1_latency + touch->l1;
    if (access->kind != SIM_WRITE)
        return;
    unsigned sectors = 0;
    for (unsigned first = 0; first < LANES; first += SECTOR_BYTES / BANK_BYTES) {
        uint32_t lanes = event->lanes & 0xffU << first;
        FOR_EACH_LANE(lane, lanes) {
            bool is_first = true;
            FOR_EACH_LANE(earlier, lanes & ((1U << lane) - 1))
            is_first &= access->address[earlier] != access->address[lane];
            sectors += is_first;
        }
    }
    bool whole = different == 1 && event->lanes == ALL_LANES;
    touch->packets =
        (float)(ceil((double)access->size / BANK_BYTES) * (sectors + (whole ? 0 : different)));
    tally->packets += touch->packets;
}

// ---- Global memory

enum { TEXTURE_UNITS = 4 }; // in a multiprocessor. Each blends one lane's square in a cycle

static void cut_into_lines(WarpRecord *warp, const SimEvent *event, const SimAccess *access) {
    size_t first = warp->pieces.count;
    uint64_t highest = 0;
    Piece *piece = NULL;
    FOR_EACH_LANE(lane, event->lanes) {
        uint64_t address = access->address[lane], line = address / LINE_BYTES;
        if (!piece || piece->line != line) {
            size_t at = line > highest ? warp->pieces.count : first;
            while (at < warp->pieces.count && warp->pieces.at[at].line != line)
                at++;
            if (at == warp->pieces.count)
                VEC_PUSH(&warp->pieces, (Piece){.line = line});
            piece = &warp->pieces.at[at];
            highest = line > highest ? line : highest;
        }
        piece->sectors |= (uint8_t)(1U << address % LINE_BYTES / SECTOR_BYTES);
    }
}

// L2 updates a sector at a time, and lanes that want the same word go one after another. Returns
// how many updates there are.
static unsigned send_updates(Recording *recording, const Piece *piece, const Op *op,
                             const MachineOp *made, OpTally *tally, const SimEvent *event,
                             const SimAccess *access) {
    unsigned updates = 0;
    FOR_EACH_LANE(index, piece->sectors) {
        uint64_t sector = piece->line * (LINE_BYTES / SECTOR_BYTES) + index;
        int bytes[LANES];
        FOR_EACH_LANE(lane, event->lanes)
        bytes[lane] = access->address[lane] / SECTOR_BYTES == sector
                          ? (int)(access->address[lane] % SECTOR_BYTES)
                          : -1;
        unsigned turns = made->combines_lanes ? 1 : most_at_one(bytes, event->lanes);
        tally->atomic_ns +=
            traffic_update(recording->traffic, sector, turns, type_is_float(op->form->type));
        updates += turns;
    }
    return updates;
}

// Many lines, with no steady step from one to the next.
static bool is_scattered(const Piece *pieces, size_t count) {
    size_t uneven = 0;
    for (size_t i = 2; i < count; i++) {
        int64_t change = (int64_t)(pieces[i].line - 2 * pieces[i - 1].line + pieces[i - 2].line);
        uneven += change > 2 || change < -2;
    }
    return count >= 4 && 4 * uneven > 3 * (count - 2);
}

static void touch_global(Recording *recording, WarpRecord *warp, const Op *op,
                         const MachineOp *made, OpTally *tally, const SimEvent *event,
                         const SimAccess *access, Touch *touch) {
    size_t first = warp->pieces.count;
    cut_into_lines(warp, event, access);
    Piece *pieces = warp->pieces.at + first;
    size_t count = warp->pieces.count - first;
    for (Piece *piece = pieces; piece < pieces + count; piece++) {
        unsigned sectors = lane_count(piece->sectors);
        tally->sectors += sectors;
        if (access->kind == SIM_ATOMIC)
            sectors = send_updates(recording, piece, op, made, tally, event, access);
        // A header goes ahead of them, unless they are a whole line to be stored.
        bool whole = access->kind == SIM_WRITE &&
                     lane_count(event->lanes) * access->size >= count * LINE_BYTES;
        piece->packets = (uint8_t)(sectors + !whole);
    }
    Footprint *footprint = traffic_access(recording->traffic, event, access, pieces, count,
                                          is_scattered(pieces, count));
    tally->footprint = tally->footprint ? tally->footprint : footprint;
    touch->global = (GlobalAccess){tally,
                                   footprint,
                                   (uint32_t)first,
                                   (uint8_t)count,
                                   (uint8_t)access->kind,
                                   .copies = op->is_async,
                                   .returns = (access->kind == SIM_READ && !op->is_async) ||
                                              (access->kind == SIM_ATOMIC && access->result_used),
                                   .skips_l1 = access->flags & (SIM_VOLATILE | SIM_RELAXED) ||
                                               strstr(op->form->text, ".cg")};
    // What cp.async brings passes through the banks once, and its store is charged for that.
    touch->l1 = (float)fmax(op->is_async ? 0 : cost_in_l1(tally->memo, event, access),
                            (double)count * recording->card->l1_line_cycles);
    if (access->flags & SIM_TEXEL)
        touch->l1 = access->flags & SIM_SQUARE ? LANES / TEXTURE_UNITS : 0;
    recording->effort += count;
}

Touch touch_of(Recording *recording, WarpRecord *warp, const Op *op, const MachineOp *made,
               OpTally *tally, const SimEvent *event, const SimAccess *access) {
    Touch touch = {.site = event->site, .kind = access->kind, .space = access->space};
    if (!tally->memo)
        tally->memo = arena_alloc(&recording->arena, sizeof(CostMemo));
    if (access->space == SIM_GLOBAL)
        touch_global(recording, warp, op, made, tally, event, access, &touch);
    else if (access->space == SIM_SHARED)
        touch_shared(recording->card, made, tally, event, access, &touch);
    else
        touch_own(recording->card, tally, event, access, &touch);
    if (made->predicated && touch.l1 >= 1)
        touch.l1--;
    tally->l1 += touch.l1;
    tally->latency += touch.latency;
    *(access->space == SIM_SHARED ? &recording->shared_cycles : &recording->cache_cycles) +=
        touch.l1;
    return touch;
}
