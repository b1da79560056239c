// Jupyter's debug requests, which wrap those of the Debug Adapter Protocol. They are answered on
// the service thread, so that they are heard while a cell runs.
#pragma once

#include "notebook/jupyter/iopub.h"
#include "notebook/session/session.h"

typedef struct Debug Debug;

Debug *debug_create(Iopub *iopub);
void debug_destroy(Debug *debug);

// Whether the answer needs something that the main thread has yet to give. Waiting for it here
// could deadlock, so keep the request, and ask again when iopub wakes.
bool debug_is_too_early(Debug *debug, const json_t *request);
json_t *debug_answer(Debug *debug, const json_t *request); // the reply's content

// ---- For the main thread

// `header` is that of the cell's request, and must last until the cell has ended. A cell with no
// `label` of its own can have no breakpoints.
void debug_cell_begins(Debug *debug, const char *header, const char *label, const char *code);
void debug_cell_ends(Debug *debug, Session *session);

// Readable when the list of the notebook's variables is wanted. Then call debug_list_variables.
int debug_wake_fd(const Debug *debug);
void debug_list_variables(Debug *debug, Session *session);
