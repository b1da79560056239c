// The observer behind %%watch.
#pragma once

#include "device/check/observer.h"
#include "device/debug/writer.h"

extern const ObserverKind watch_kind;

bool watch_wanted(const char *kernel); // whether its next launch would be watched

// For %check: the warp to draw, in this cell's later launches, is the one that writes it.
void watch_seek_writer(const WrongElement *wrong);
