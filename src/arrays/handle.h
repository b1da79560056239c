// Ties each Array object in the user's code to its value.
#pragma once

#include "arrays/node.h"

typedef struct Handle {
    WbWindow window; // first, since the object points here
    const void *object;
    Node *node;
    char *name;              // of a top-level variable
    uint64_t stamp, stamped; // for arrays_stamp: its answer, and the storage's stamp then
    struct Handle *previous, *next;
} Handle;

// The value; an Array with no handle is empty.
Node *handle_node(const WbArray *array);
Node *handle_operand(const WbOperand *operand);
const char *handle_name(const WbArray *array, const char *fallback);

// Both end an operation that began at `mark`: with a finished value, or with one to be computed.
void handle_return(WbArray *out, Node *node, size_t mark);
WbTicket handle_promise(WbArray *out, Node *node, size_t mark);

void handle_release_within(const void *begin, const void *end);

// After a cell that was cut short, empties any Array whose value was never computed.
void handle_drop_promises(void);
