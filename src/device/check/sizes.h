// How large the user's text says that arrays and types are. Each gives 0 for what it cannot work
// out.
#pragma once

#include "common/base/lex.h"

// The bound in the brackets that `open` begins, in a declaration in `source`.
size_t sizes_of_bound(const SourceMap *sources, const Source *source, const Token *open);

// A number, a vector such as float3, or a plain struct of such things, by its name's last word.
// `sources` may be NULL.
size_t sizes_of_type(const SourceMap *sources, const Source *source, const Token *type);
