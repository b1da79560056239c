// A client knows a cell by a path made from a hash of its text, and the worker by its label. This
// file keeps the breakpoints, turns the one into the other, and passes questions on.
#include "notebook/jupyter/debug.h"

#include "common/base/files.h"
#include "common/base/phrase.h"
#include "common/base/text.h"
#include "notebook/cell/clean.h"
#include "notebook/jupyter/breakpoints.h"
#include "notebook/session/debugging.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

// JupyterLab shows a path as "Cell [3]" only if it has "ipykernel_" in it.
#define PATH_START "warpbook_as_ipykernel_"
#define PATH_END ".cu"
#define NOT_STOPPED "no kernel is stopped"

enum {
    HASH_SEED = 32,
    FIRST_NOTEBOOK_REFERENCE = 1 << 30, // above any of the worker's
};

struct Debug {
    Iopub *iopub;
    const char *header; // of the running cell
    atomic_int sequence;
    int wake;

    pthread_mutex_t lock; // guards the rest
    json_t *texts;        // by path
    json_t *paths;        // by the labels of the cells that have run
    json_t *breakpoints;  // a list for each path
    json_t *variables;    // from session_values; NULL until the main thread has listed them
    bool running;
    bool started; // as the client counts it: from `initialize`, which comes before `attach`
};

// ---- Paths

// MurmurHash2, which the client also works out.
static uint32_t hash(const char *text) {
    const uint32_t factor = 0x5bd1e995;
    size_t left = strlen(text);
    uint32_t sum = HASH_SEED ^ (uint32_t)left;
    for (; left; text += sizeof sum, left -= sizeof sum) {
        uint32_t word = 0;
        memcpy(&word, text, left < sizeof word ? left : sizeof word);
        if (left < sizeof word) {
            sum = (sum ^ word) * factor;
            break;
        }
        word *= factor;
        sum = sum * factor ^ (word ^ word >> 24) * factor;
    }
    sum = (sum ^ sum >> 13) * factor;
    return sum ^ sum >> 15;
}

// Returns its path, which the caller owns.
static json_t *keep_text(Debug *debug, const char *code) {
    json_t *path = json_sprintf(PATH_START "%u" PATH_END, hash(code));
    json_object_set_new(debug->texts, json_string_value(path), text_json(code, strlen(code)));
    return path;
}

// A header has a path of its own, which is also its label.
static const char *text_at(Debug *debug, const char *path) {
    Buf text = {0};
    if (!text_starts(path, PATH_START) && file_read(path, CLEAN_MAX_BYTES, &text))
        json_object_set_new(debug->texts, path, text_json(buf_text(&text), text.length));
    buf_free(&text);
    return text_field(debug->texts, path, NULL);
}

static void add_labelled(json_t *all, const json_t *breakpoints, const char *label) {
    for (size_t i = 0; i < json_array_size(breakpoints); i++) {
        json_t *copy = json_deep_copy(json_array_get(breakpoints, i));
        json_object_set_new(copy, "label", json_string(label));
        json_array_append_new(all, copy);
    }
}

static void pass_breakpoints(Debug *debug) {
    json_t *all = json_array(), *value = NULL;
    const char *key = NULL;
    json_object_foreach(json_object_size(debug->breakpoints) ? debug->paths : NULL, key, value)
        add_labelled(all, json_object_get(debug->breakpoints, json_string_value(value)), key);
    json_object_foreach(debug->breakpoints, key, value) if (!text_starts(key, PATH_START))
        add_labelled(all, value, key);
    debugging_set_breakpoints(all);
}

// ---- Requests. Each gives the body of its reply, or else sets the problem.

typedef struct {
    Debug *debug;
    const char *command;
    const json_t *arguments;
    Buf problem;
} Request;

static json_t *refuse(Request *request, const char *problem) {
    buf_puts(&request->problem, problem);
    return NULL;
}

static json_t *agree(Request *request) {
    (void)request;
    return json_object();
}

// JupyterLab asks after each cell, whatever `initialize` says.
static json_t *modules(Request *request) {
    (void)request;
    return json_pack("{s[]}", "modules");
}

static json_t *initialize(Request *request) {
    request->debug->started = true;
    return json_pack("{sb sb sb sb s[]}", "supportsConfigurationDoneRequest", true,
                     "supportsConditionalBreakpoints", true, "supportsEvaluateForHovers", true,
                     "supportsExceptionInfoRequest", true, "exceptionBreakpointFilters");
}

static void tell(void *self, const char *event, json_t *body) {
    Debug *debug = self;
    iopub_post(debug->iopub, text_equal(event, "initialized") ? "{}" : debug->header, "debug_event",
               json_pack("{si ss ss so}", "seq", ++debug->sequence, "type", "event", "event", event,
                         "body", body));
}

static json_t *attach(Request *request) {
    Debug *debug = request->debug;
    debugging_switch(true);
    json_decref(debug->variables);
    debug->variables = NULL;
    eventfd_write(debug->wake, 1);
    tell(debug, "initialized", json_object());
    return json_object();
}

static json_t *disconnect(Request *request) {
    request->debug->started = false;
    json_object_clear(request->debug->breakpoints);
    pass_breakpoints(request->debug);
    debugging_switch(false);
    return json_object();
}

// All that a browser needs to take up where another left off.
static json_t *debug_info(Request *request) {
    json_t *breakpoints = json_array(), *stopped = json_array(), *list = NULL;
    const char *path = NULL;
    json_object_foreach(request->debug->breakpoints, path, list) json_array_append_new(
        breakpoints, json_pack("{ss so}", "source", path, "breakpoints", json_deep_copy(list)));
    json_int_t thread = debugging_stopped_thread();
    if (thread)
        json_array_append_new(stopped, json_integer(thread));
    return json_pack("{sb ss si ss ss so so sb s[] sb}", "isStarted", request->debug->started,
                     "hashMethod", "Murmur2", "hashSeed", HASH_SEED, "tmpFilePrefix", PATH_START,
                     "tmpFileSuffix", PATH_END, "breakpoints", breakpoints, "stoppedThreads",
                     stopped, "richRendering", false, "exceptionPaths", "copyToGlobals", false);
}

static json_t *dump_cell(Request *request) {
    const char *code = text_field(request->arguments, "code", NULL);
    return code ? json_pack("{so}", "sourcePath", keep_text(request->debug, code))
                : refuse(request, "dumpCell needs a cell's code");
}

static const char *path_of(const Request *request) {
    return text_field(json_object_get(request->arguments, "source"), "path", "");
}

static json_t *source(Request *request) {
    const char *text = text_at(request->debug, path_of(request));
    return text ? json_pack("{ss ss}", "content", text, "mimeType", "text/x-c++src")
                : refuse(request, "there is no such source");
}

static json_t *set_breakpoints(Request *request) {
    Debug *debug = request->debug;
    const char *path = path_of(request), *code = text_at(debug, path);
    const json_t *wanted = json_object_get(request->arguments, "breakpoints");
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(wanted); i++) {
        json_t *breakpoint = breakpoints_judge(code, json_array_get(wanted, i));
        json_object_set_new(breakpoint, "source", json_pack("{ss}", "path", path));
        json_array_append_new(list, breakpoint);
    }
    if (json_array_size(list))
        json_object_set_new(debug->breakpoints, path, json_deep_copy(list));
    else
        json_object_del(debug->breakpoints, path);
    pass_breakpoints(debug);
    return json_pack("{so}", "breakpoints", list);
}

static json_t *resume(Request *request) {
    return debugging_resume(request->command, request->arguments)
               ? json_pack("{sb}", "allThreadsContinued", true)
               : refuse(request, NOT_STOPPED);
}

static json_t *pause_cell(Request *request) {
    return debugging_pause() ? json_object() : refuse(request, "no cell is running");
}

static json_t *ask_worker(Request *request) {
    json_t *answer = debugging_ask(request->command, request->arguments);
    json_t *body = json_incref(json_object_get(answer, "body"));
    if (!body)
        refuse(request, text_field(answer, "problem", NOT_STOPPED));
    json_decref(answer);
    return body;
}

static json_t *threads(Request *request) {
    return debugging_stopped_thread() ? ask_worker(request) : json_pack("{s[]}", "threads");
}

// JupyterLab may ask just after the warp has gone on, and expects a list even then.
static json_t *stack_trace(Request *request) {
    json_t *body = ask_worker(request), *frames = json_object_get(body, "stackFrames");
    for (size_t i = 0; i < json_array_size(frames); i++) {
        json_t *place = json_object_get(json_array_get(frames, i), "source");
        const char *label = text_field(place, "name", "");
        json_object_set_new(place, "path",
                            json_string(text_field(request->debug->paths, label, label)));
    }
    return body ? body : json_pack("{s[] si}", "stackFrames", "totalFrames", 0);
}

// ---- The notebook's own variables

static json_t *line_for(const char *name, const char *value, json_int_t reference) {
    return json_pack("{ss ss sI}", "name", name, "value", value, "variablesReference", reference);
}

static json_t *inspect_variables(Request *request) {
    Debug *debug = request->debug;
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(debug->variables); i++) {
        const json_t *each = json_array_get(debug->variables, i);
        json_array_append_new(list,
                              line_for(text_field(each, "name", ""), text_field(each, "value", ""),
                                       json_object_get(each, "elements")
                                           ? FIRST_NOTEBOOK_REFERENCE + (json_int_t)i
                                           : 0));
    }
    return json_pack("{so}", "variables", list);
}

static json_t *variables(Request *request) {
    json_int_t reference =
        json_integer_value(json_object_get(request->arguments, "variablesReference"));
    if (reference < FIRST_NOTEBOOK_REFERENCE)
        return ask_worker(request);
    const json_t *elements = json_object_get(
        json_array_get(request->debug->variables, (size_t)(reference - FIRST_NOTEBOOK_REFERENCE)),
        "elements");
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(elements); i++)
        json_array_append_new(list, line_for(phrase("[%zu]", i).text,
                                             json_string_value(json_array_get(elements, i)), 0));
    return json_pack("{so}", "variables", list);
}

// ---- Dispatch

static const struct {
    const char *commands;
    json_t *(*answer)(Request *request);
} handlers[] = {
    {"initialize", initialize},
    {"attach", attach},
    {"disconnect", disconnect},
    {"configurationDone setExceptionBreakpoints", agree},
    {"debugInfo", debug_info},
    {"dumpCell", dump_cell},
    {"source", source},
    {"modules", modules},
    {"setBreakpoints", set_breakpoints},
    {"continue next stepIn stepOut", resume},
    {"pause", pause_cell},
    {"threads", threads},
    {"stackTrace", stack_trace},
    {"scopes evaluate exceptionInfo", ask_worker},
    {"variables", variables},
    {"inspectVariables", inspect_variables},
};

// A running cell may never end unless the client goes on, so then the list is given as it stands.
bool debug_is_too_early(Debug *debug, const json_t *content) {
    if (!text_equal(text_field(content, "command", ""), "inspectVariables"))
        return false;
    pthread_mutex_lock(&debug->lock);
    bool is_coming = !debug->variables && !debug->running && debugging_is_on();
    pthread_mutex_unlock(&debug->lock);
    return is_coming;
}

json_t *debug_answer(Debug *debug, const json_t *content) {
    Request request = {debug, text_field(content, "command", ""),
                       .arguments = json_object_get(content, "arguments")};
    size_t i = 0;
    while (i < COUNT_OF(handlers) &&
           !text_among(request.command, strlen(request.command), handlers[i].commands))
        i++;
    pthread_mutex_lock(&debug->lock);
    json_t *body = i < COUNT_OF(handlers)
                       ? handlers[i].answer(&request)
                       : refuse(&request, "warpbook's debugger has no such request");
    pthread_mutex_unlock(&debug->lock);
    json_t *reply =
        json_pack("{si ss sI sb ss so ss*}", "seq", ++debug->sequence, "type", "response",
                  "request_seq", json_integer_value(json_object_get(content, "seq")), "success",
                  body != NULL, "command", request.command, "body", body ? body : json_object(),
                  "message", body ? NULL : buf_text(&request.problem));
    buf_free(&request.problem);
    return reply;
}

// ---- For the main thread

Debug *debug_create(Iopub *iopub) {
    Debug *debug = mem_alloc(sizeof *debug);
    *debug = (Debug){.iopub = iopub,
                     .wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .texts = json_object(),
                     .paths = json_object(),
                     .breakpoints = json_object()};
    debugging_init(tell, debug);
    return debug;
}

void debug_destroy(Debug *debug) {
    close(debug->wake);
    json_decref(debug->texts);
    json_decref(debug->paths);
    json_decref(debug->breakpoints);
    json_decref(debug->variables);
    free(debug);
}

void debug_cell_begins(Debug *debug, const char *header, const char *label, const char *code) {
    pthread_mutex_lock(&debug->lock);
    debug->header = header;
    debug->running = true;
    if (label)
        json_object_set_new(debug->paths, label, keep_text(debug, code));
    pass_breakpoints(debug);
    pthread_mutex_unlock(&debug->lock);
    iopub_wake(debug->iopub);
    debugging_note_cell(true);
}

void debug_cell_ends(Debug *debug, Session *session) {
    debugging_note_cell(false);
    debug_list_variables(debug, session);
    pthread_mutex_lock(&debug->lock);
    debug->running = false;
    pthread_mutex_unlock(&debug->lock);
}

int debug_wake_fd(const Debug *debug) {
    return debug->wake;
}

void debug_list_variables(Debug *debug, Session *session) {
    eventfd_t count = 0;
    eventfd_read(debug->wake, &count);
    if (!debugging_is_on())
        return;
    json_t *variables = session_values(session);
    pthread_mutex_lock(&debug->lock);
    json_decref(debug->variables);
    debug->variables = variables;
    pthread_mutex_unlock(&debug->lock);
    iopub_wake(debug->iopub);
}
