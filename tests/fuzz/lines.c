// The guesses that explanations and the debugger make from single lines of a cell.
#include "parsers.h"

#include "device/check/subscript.h"
#include "device/runtime/arguments.h"
#include "notebook/jupyter/breakpoints.h"

#include <assert.h>
#include <stdlib.h>

bool read_lines(const char *text, size_t length) {
    SourceMap sources = {0};
    source_map_add(&sources, "cell", "cell 1", text);
    Place top = {sources.sources, 2, 0}, use = {sources.sources, 1 + (int)(length % 11), 0};
    Declaration found;
    bool has_tile = declaration_find(&sources, use, "tile", "__shared__", &found);
    declaration_local(&sources, use, 16, &found);
    declaration_parameter(&sources, use, "k", 1, &found);
    declaration_only_calculates(use);
    declaration_uses_member(use, "a", true);
    declaration_updates(use, "a");
    subscript_at(top, use, "a");
    free(arguments_name(use, "cudaMemcpy", ANY_CALL, 1));
    json_t *wanted = json_pack("{si}", "line", use.line);
    json_t *breakpoint = breakpoints_judge(text, wanted);
    assert(json_integer_value(json_object_get(breakpoint, "last")) >= use.line);
    json_decref(breakpoint);
    json_decref(wanted);
    declaration_second_extern(top);
    declaration_argument(text, 2);
    source_map_free(&sources);
    return has_tile;
}
