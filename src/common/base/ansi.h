// Colour for terminals, whose escape codes Jupyter also understands in errors and help.
#pragma once

#include "common/base/failure.h"

// As failure_write, with the name, the margin of quoted lines and their carets in colour.
void ansi_write_failure(Buf *out, const Failure *failure);

// Its two parts. The headline ends with no newline.
void ansi_write_headline(Buf *out, const Failure *failure, bool folded);
void ansi_write_detail(Buf *out, const Failure *failure);
