// What the user's text says about a variable. PTX keeps sizes but no types or shapes, so these
// read the declaration. They are guesses, for wording only: callers check them against the facts.
#pragma once

#include "common/base/source.h"

#include <stdbool.h>

enum { DECLARATION_MAX_RANK = 3 };

typedef struct {
    char text[64]; // "" when unknown
} Name;

typedef struct {
    Name name, type;
    size_t element_size;                  // 0 if that could not be worked out
    size_t extents[DECLARATION_MAX_RANK]; // 0 for one that could not be worked out
    unsigned rank;                        // 0 for a scalar or a pointer
    Place place;
} Declaration;

Name name_from(const char *text, size_t length);
Name name_unmangled(const char *symbol); // "_ZZ4blurPiE4tile" is "tile"

// The variable that the `index`th of the newline-separated `arguments` is about: "d_a" for
// "(float *)&d_a[3]".
Name declaration_argument(const char *arguments, size_t index);

// The declaration of `name` in a statement with `keyword` ("__shared__"): the nearest above `use`,
// or else the newest anywhere.
bool declaration_find(const SourceMap *sources, Place use, const char *name, const char *keyword,
                      Declaration *found);

// A thread's own array that the line of `use` subscripts, preferring one of `size` bytes.
bool declaration_local(const SourceMap *sources, Place use, size_t size, Declaration *found);

// The `index`th parameter of `kernel`, whose body begins near `start`.
bool declaration_parameter(const SourceMap *sources, Place start, const char *kernel, size_t index,
                           Declaration *found);

// Whether lines `first` to `last` of the source hold `text`, starting at a token and outside
// comments.
bool declaration_mentions(const Source *source, int first, int last, const char *text);

// Whether a token of the line is one of the `words`, which are separated by spaces.
bool declaration_has_any(Place place, const char *words);

// Whether the line calls or divides, and has no `if`, loop or other choice of its own.
bool declaration_only_calculates(Place place);

// Whether the line has `name[i].member`, or with `of_scalar` also `name.member[i]`. If it does not
// subscript `name`, any name will do.
bool declaration_uses_member(Place place, const char *name, bool of_scalar);

// Whether the line changes `name` or one of its elements with +=, ++ or the like.
bool declaration_updates(Place place, const char *name);

// The line of the second `extern __shared__` in the function that begins at `start`, or 0.
int declaration_second_extern(Place start);
