// Runs several ordered lists of launches at once.
#pragma once

#include <stdbool.h>

#include "job.h"
#include "pool.h"

// Returns when every task is done. After a fault it returns false, with that task in `failed`.
bool streams_run(pool *, gs_int threads, const gs_task *tasks, gs_int stream_count,
                 const gs_int *lengths, const job_setting *, job *failed);
