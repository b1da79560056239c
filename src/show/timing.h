// Timing code honestly: see wb_time in warpbook/show.h.
#pragma once

void timing_abandon(void); // after a cell that was cut short
