// What the two halves of %check say to each other. The options of the cell that runs the cases:
//
//   "purpose"  a TrialPurpose
//   "cases"    a list of lists of sizes
//   "seed"     the state of the random numbers, at the start of the first of them
//   "budgets"  [{"measure": its name, "at_least", "is_rule"}]
//   "view"     for TRIAL_VIEW, the options to run the case under
//   "wrong"    for TRIAL_VIEW, as the worker told it of that case
//
// The worker tells of its progress in displays, whose "trial" is one of:
//
//   {"case": index, "seed"}         a case begins, and this seed would repeat it
//   {"report", "limits", "right",   it has ended; "limits" has a number for each budget, and
//    "empty", "wrong"}              "empty" says that the check wanted nothing of its outputs.
//                                   "wrong" is [array, element]: see worker/trial/data.h
//   {"work"}                        more measures of it, to be added to the report's own
//
// It stops after the first case that is wrong or breaks a rule.
#pragma once

typedef enum {
    TRIAL_ANSWER,   // judge and measure the student's code
    TRIAL_SOLUTION, // measure the exercise's own
    TRIAL_VIEW,     // run the student's again, for %%profile or the like
} TrialPurpose;
