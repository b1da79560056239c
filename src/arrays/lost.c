// A parameter's type cannot tell a write from a read, since beginners seldom write `const`. So the
// elements are digested before and after, on the side where they are used. The write is not passed
// on to the original, because a kernel may be using its copy as scratch space.
#include "arrays/lost.h"

#include "arrays/reduce.h"
#include "runtime/buffers.h"
#include "runtime/host.h"
#include "show/show.h"
#include "show/timing.h"

static bool warned; // once is enough for a cell, and a loop then pays for no more digests

static uint64_t digest_of(Node *node, bool on_device) {
    uint64_t digest;
    bool was_quiet = rt_set_quiet(true);
    int was_on_cpu = wb_array_on_cpu(false);
    if (on_device)
        reduce_all("Digest", node, WB_ULONG, &digest);
    else
        digest = storage_digest(node->storage);
    wb_array_on_cpu(was_on_cpu);
    rt_set_quiet(was_quiet);
    return digest;
}

void lost_watch(Handle *handle, bool on_device) {
    if (warned || timing_repeats() || handle->node->storage->bytes == 0)
        return;
    handle->digest = digest_of(handle->node, on_device);
    handle->state = on_device ? HANDLE_WATCHED_ON_DEVICE : HANDLE_WATCHED_ON_HOST;
}

static void warn(const Node *node) {
    Place place = host_caller();
    Buf text = {0};
    if (place.source)
        buf_printf(&text, "%s, line %d: ", place.source->label, place.line);
    buf_printf(&text,
               "warning: a temporary Array of shape %s was written to, and that write is lost\n",
               shape_words(&node->shape).text);
    failure_quote(&text, place);
    buf_puts(
        &text,
        "m.row(i), a.slice(...), transpose(m) and a + 1 are copies, which end with their "
        "statement.\n"
        "To change the Array itself, use a pointer into it, such as m.device() + i * columns.\n"
        "Or name the copy, change that, and put it back with set_row or set_slice.");
    host_display(DISPLAY_NEW, show_warning(buf_text(&text)));
    buf_free(&text);
}

void lost_check(Handle *handle) {
    bool on_device = handle->state == HANDLE_WATCHED_ON_DEVICE;
    if (warned || (!on_device && handle->state != HANDLE_WATCHED_ON_HOST))
        return;
    handle->state = HANDLE_ORDINARY;
    warned = digest_of(handle->node, on_device) != handle->digest;
    if (warned)
        warn(handle->node);
}

void lost_cell_end(void) {
    warned = false;
}
