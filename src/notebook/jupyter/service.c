// The service thread: everything that must answer while the main thread is busy with a cell.
#include "notebook/jupyter/state.h"

#include "common/base/clock.h"
#include "common/base/text.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#include <zmq.h>

enum {
    WATCH_MS = 500,       // how often Jupyter's own life is checked
    STOP_GRACE_MS = 2000, // Jupyter itself waits 2.5 s before it turns to signals
};

typedef struct {
    pid_t pid; // 0 when there is nobody to watch
    bool is_parent;
} Launcher;

typedef struct {
    JupyterKernel *kernel;
    Launcher launcher;
    VEC(Message *) unanswered; // from the control socket
} Service;

static bool is_alive(pid_t pid) {
    return kill(pid, 0) == 0 || errno != ESRCH;
}

static Launcher find_launcher(void) {
    const char *text = getenv("JPY_PARENT_PID");
    pid_t pid = text ? (pid_t)strtol(text, NULL, 10) : 0;
    // One that is not there from the start is in another container, or on another machine.
    return (Launcher){pid > 0 && is_alive(pid) ? pid : 0, pid == getppid()};
}

static bool has_ended(Launcher launcher) {
    return launcher.pid &&
           (launcher.is_parent ? getppid() != launcher.pid : !is_alive(launcher.pid));
}

static void echo_heartbeat(void *socket) {
    Frames frames = {0};
    if (wire_receive_frames(socket, &frames))
        wire_send_frames(socket, frames.at, frames.count, false);
    wire_frames_free(&frames);
}

static void answer_control(Service *service) {
    for (size_t i = 0; i < service->unanswered.count;) {
        Message *request = service->unanswered.at[i];
        if (text_equal(request->type, "debug_request") &&
            debug_is_too_early(service->kernel->debug, request->content)) {
            i++;
            continue;
        }
        requests_answer(service->kernel, CONTROL, request, false);
        wire_message_free(request);
        VEC_REMOVE(&service->unanswered, i);
        i = 0; // an earlier one may now be ready
    }
}

static void serve_once(Service *service) {
    JupyterKernel *kernel = service->kernel;
    void **sockets = kernel->connection.sockets;
    zmq_pollitem_t items[] = {
        {.socket = sockets[IOPUB], .events = ZMQ_POLLIN},
        {.socket = sockets[HEARTBEAT], .events = ZMQ_POLLIN},
        {.socket = sockets[CONTROL], .events = ZMQ_POLLIN},
        {.fd = iopub_wake_fd(kernel->iopub), .events = ZMQ_POLLIN},
    };
    long flush_in_ms = output_flush_due(kernel->output);
    zmq_poll(items, COUNT_OF(items), flush_in_ms < 0 ? WATCH_MS : flush_in_ms);
    if (items[0].revents)
        iopub_welcome_subscribers(kernel->iopub);
    if (items[1].revents)
        echo_heartbeat(sockets[HEARTBEAT]);
    Message *request = items[2].revents ? wire_receive(kernel->wire, sockets[CONTROL]) : NULL;
    if (request)
        VEC_PUSH(&service->unanswered, request);
    iopub_send_posted(kernel->iopub); // clears the wake-up, so it comes before looking
    answer_control(service);
}

static void *serve(void *argument) {
    Service *service = argument;
    double give_up_ms = 0;
    while (!atomic_load(&service->kernel->finished)) {
        serve_once(service);
        if (has_ended(service->launcher))
            stop_request();
        if (stop_requested() && give_up_ms == 0)
            give_up_ms = clock_ms() + STOP_GRACE_MS;
        if (give_up_ms > 0 && clock_ms() > give_up_ms)
            _exit(1); // the main thread is stuck; its children die with this process
    }
    for (size_t i = 0; i < service->unanswered.count; i++)
        wire_message_free(service->unanswered.at[i]);
    free(service->unanswered.at);
    free(service);
    return NULL;
}

void service_start(JupyterKernel *kernel) {
    Service *service = mem_alloc(sizeof *service);
    *service = (Service){.kernel = kernel, .launcher = find_launcher()};
    // Signals go to the main thread, so that one sent before a cell is handled before it starts.
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&kernel->service, NULL, serve, service) != 0) {
        fputs("warpbook: cannot start a thread\n", stderr);
        exit(1);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void service_finish(JupyterKernel *kernel) {
    atomic_store(&kernel->finished, true);
    iopub_wake(kernel->iopub);
    pthread_join(kernel->service, NULL);
}
