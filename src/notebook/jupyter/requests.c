// One handler for each kind of request, and the dispatcher that wraps them in busy and idle.
#include "notebook/jupyter/state.h"

#include "common/base/ansi.h"
#include "common/base/interrupt.h"
#include "common/base/shared_memory.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "notebook/assist/assist.h"
#include "notebook/jupyter/history.h"
#include "notebook/magics/shell_setup.h"
#include "notebook/views/profile.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// People read the traceback, whose first item is the headline, folded. Programs read the evalue.
json_t *requests_error(const Failure *failure) {
    Buf text = {0};
    ansi_write_headline(&text, failure, true);
    json_t *traceback = json_pack("[o]", text_json(text.data, text.length));
    buf_truncate(&text, 0);
    ansi_write_detail(&text, failure);
    for (const char *line = buf_text(&text); *line;) {
        size_t length = strcspn(line, "\n");
        json_array_append_new(traceback, text_json(line, length));
        line += length + (line[length] == '\n');
    }
    buf_free(&text);
    return json_pack("{ss ss so so}", "status", "error", "ename", failure_ename(failure->kind),
                     "evalue", text_json(buf_text(&failure->evalue), failure->evalue.length),
                     "traceback", traceback);
}

static json_t *kernel_info(JupyterKernel *kernel, const Message *request) {
    (void)kernel, (void)request;
    json_t *language = json_pack("{ss ss ss ss ss ss}", "name", "c++", "version", "17", "mimetype",
                                 "text/x-c++src", "file_extension", ".cu", "pygments_lexer", "cuda",
                                 "codemirror_mode", "text/x-c++src");
    json_t *guide = json_pack("{ss ss}", "text", "CUDA C++ Programming Guide", "url",
                              "https://docs.nvidia.com/cuda/cuda-c-programming-guide/");
    return json_pack("{ss ss ss ss so s[o] sb s[s]}", "protocol_version", PROTOCOL_VERSION,
                     "implementation", "warpbook", "implementation_version", WARPBOOK_VERSION,
                     "banner", "warpbook " WARPBOOK_VERSION ": CUDA C++ in a notebook. Try %help.",
                     "language_info", language, "help_links", guide, "debugger", true,
                     "supported_features", "debugger");
}

// ---- Editing. Jupyter counts a cursor in code points, and the rest of the program in bytes.

static bool starts_character(char byte) {
    return ((unsigned char)byte & 0xC0) != 0x80;
}

static size_t cursor_in_bytes(const Message *request, const char *code) {
    const json_t *position = json_object_get(request->content, "cursor_pos");
    if (!json_is_integer(position))
        return strlen(code);
    size_t at = 0;
    for (json_int_t left = json_integer_value(position); code[at]; at++)
        if (starts_character(code[at]) && left-- <= 0)
            break;
    return at;
}

static json_int_t in_code_points(const char *code, size_t bytes) {
    json_int_t count = 0;
    for (size_t i = 0; i < bytes; i++)
        count += starts_character(code[i]);
    return count;
}

static json_t *complete(JupyterKernel *kernel, const Message *request) {
    const char *code = text_field(request->content, "code", "");
    size_t cursor = cursor_in_bytes(request, code), start = cursor, i = 0;
    json_t *found = assist_complete(kernel->session, code, cursor, &start), *match = NULL;
    json_int_t from = in_code_points(code, start), to = in_code_points(code, cursor);
    json_t *matches = json_array();
    json_array_foreach(found, i, match) {
        json_array_append(matches, json_object_get(match, "text"));
        json_object_set_new(match, "start", json_integer(from));
        json_object_set_new(match, "end", json_integer(to));
    }
    return json_pack("{so sI sI s{so}}", "matches", matches, "cursor_start", from, "cursor_end", to,
                     "metadata", "_jupyter_types_experimental", found);
}

static json_t *inspect(JupyterKernel *kernel, const Message *request) {
    const char *code = text_field(request->content, "code", "");
    json_t *data = assist_inspect(kernel->session, code, cursor_in_bytes(request, code));
    return json_pack("{sb so s{}}", "found", data != NULL, "data", data ? data : json_object(),
                     "metadata");
}

static json_t *is_complete(JupyterKernel *kernel, const Message *request) {
    (void)kernel;
    int indent = 0;
    const char *status = assist_is_complete(text_field(request->content, "code", ""), &indent);
    json_t *reply = json_pack("{ss}", "status", status);
    if (text_equal(status, "incomplete"))
        json_object_set_new(reply, "indent", json_sprintf("%*s", indent, ""));
    return reply;
}

static json_t *history(JupyterKernel *kernel, const Message *request) {
    return json_pack("{so}", "history", history_query(kernel->history, request->content));
}

// ---- Our own requests, from python/warpbook

// What gives Python's commands our nvcc and device.
static json_t *shell(JupyterKernel *kernel, const Message *request) {
    const char *folder = text_field(request->content, "folder", NULL);
    return json_pack("{so}", "settings",
                     folder ? shell_setup(kernel->session, folder) : json_array());
}

static json_t *names(JupyterKernel *kernel, const Message *request) {
    (void)request;
    return json_pack("{so}", "names", session_names(kernel->session));
}

// Makes room in the memory that Python shares with the worker. If this fails, so will Python's
// copy.
static json_t *reserve(JupyterKernel *kernel, const Message *request) {
    (void)kernel;
    const char *path = getenv("WARPBOOK_EXCHANGE");
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd >= 0) {
        shared_memory_grow(fd,
                           (size_t)json_integer_value(json_object_get(request->content, "bytes")));
        close(fd);
    }
    return json_object();
}

static void collect(void *bundles, DisplayKind kind, json_t *bundle) {
    (void)kind;
    json_array_append_new(bundles, bundle);
}

// Draws the report of what PyCUDA did, in Python's own process.
static json_t *views(JupyterKernel *kernel, const Message *request) {
    (void)kernel;
    json_t *bundles = json_array();
    size_t count = profile_show_report(&(Frontend){.self = bundles, .display = collect},
                                       json_object_get(request->content, "report"));
    return json_pack("{so sb}", "bundles", bundles, "has_views", count > 0);
}

// ---- Comms carry widgets. We have none, and say so.

static json_t *comm_info(JupyterKernel *kernel, const Message *request) {
    (void)kernel, (void)request;
    return json_pack("{s{}}", "comms");
}

static json_t *comm_open(JupyterKernel *kernel, const Message *request) {
    const char *id = text_field(request->content, "comm_id", "");
    iopub_post(kernel->iopub, request->header, "comm_close",
               json_pack("{ss s{}}", "comm_id", id, "data"));
    return NULL;
}

// ---- The debugger

static json_t *debug(JupyterKernel *kernel, const Message *request) {
    return debug_answer(kernel->debug, request->content);
}

// ---- Life cycle

static json_t *interrupt(JupyterKernel *kernel, const Message *request) {
    (void)kernel, (void)request;
    interrupt_raise();
    return json_object();
}

// To restart is Jupyter's job; ours is the same either way.
static json_t *shut_down(JupyterKernel *kernel, const Message *request) {
    (void)kernel;
    stop_request();
    return json_pack("{sb}", "restart", json_is_true(json_object_get(request->content, "restart")));
}

// ---- Dispatch

typedef struct {
    const char *request, *reply;
    json_t *(*answer)(JupyterKernel *kernel, const Message *request);
    bool on_control; // it does not touch the session, so the service thread may answer it
} Handler;

static const Handler handlers[] = {
    {"execute_request", "execute_reply", execute_request, false},
    {"complete_request", "complete_reply", complete, false},
    {"inspect_request", "inspect_reply", inspect, false},
    {"is_complete_request", "is_complete_reply", is_complete, false},
    {"history_request", "history_reply", history, false},
    {"warpbook_shell_request", "warpbook_shell_reply", shell, false},
    {"warpbook_names_request", "warpbook_names_reply", names, false},
    {"warpbook_reserve_request", "warpbook_reserve_reply", reserve, false},
    {"warpbook_views_request", "warpbook_views_reply", views, false},
    {"comm_info_request", "comm_info_reply", comm_info, false},
    {"comm_open", NULL, comm_open, false},
    {"kernel_info_request", "kernel_info_reply", kernel_info, true},
    {"debug_request", "debug_reply", debug, true},
    {"interrupt_request", "interrupt_reply", interrupt, true},
    {"shutdown_request", "shutdown_reply", shut_down, true},
};

static const Handler *find_handler(Channel channel, const char *type) {
    for (size_t i = 0; i < COUNT_OF(handlers); i++)
        if (text_equal(handlers[i].request, type) && (channel == SHELL || handlers[i].on_control))
            return &handlers[i];
    return NULL;
}

static void reply(JupyterKernel *kernel, Channel channel, const Message *request,
                  const Handler *handler, bool aborted) {
    json_t *content =
        aborted ? json_pack("{ss}", "status", "aborted") : handler->answer(kernel, request);
    if (!content)
        return;
    if (!json_object_get(content, "status"))
        json_object_set_new(content, "status", json_string("ok"));
    // A skipped cell has no number. With one, it would look as if it had run and passed.
    if (handler->answer == execute_request && !aborted)
        json_object_set_new(content, "execution_count", json_integer(kernel->execution_count));
    wire_reply(kernel->wire, kernel->connection.sockets[channel], request, handler->reply, content);
}

void requests_answer(JupyterKernel *kernel, Channel channel, const Message *request,
                     bool aborting) {
    const Handler *handler = find_handler(channel, request->type);
    bool is_cell = handler && handler->answer == execute_request;
    if (is_cell) // an interrupt that came before `busy` was not meant for this cell
        interrupt_clear();
    iopub_post_status(kernel->iopub, request->header, "busy");
    if (handler)
        reply(kernel, channel, request, handler, is_cell && (aborting || stop_requested()));
    iopub_post_status(kernel->iopub, request->header, "idle");
}
