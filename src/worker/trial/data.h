// The inputs and outputs that a case of an exercise makes, through warpbook/exercise_abi.h.
#pragma once

#include "common/base/failure.h"

// NULL if each is as it should be; else a CheckFailed about the first that is not.
Failure *data_judge(void);

// Whether the case has an output, and yet no element of any array has a `want`.
bool data_wants_nothing(void);

// Looks in that memory for each array as it should end.
void data_find_answers(const void *bytes, size_t size);

// How many elements have been changed, and rightly, or were found by that search.
size_t data_count_done(void);

// Ends a case. Its starting values can still be read, by a budget, until data_reset.
void data_free_device(void);

// Makes ready for a case.
void data_reset(void);

typedef struct {
    size_t array; // in the order that the case made them, from 1; 0 if none is wrong
    size_t element;
} WrongPlace;

WrongPlace data_wrong_place(void);        // the first that data_judge found
void data_expect_wrong(WrongPlace place); // before that case runs again, for %%watch
