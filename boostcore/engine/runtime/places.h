/* Frees threads that OpenMP has pinned, where OMP_PROC_BIND or the like asks for binding.

   OpenMP pins each calling thread to the first place, and its workers to the following ones. That
   suits one team. Several teams would crowd on the same few processors, and so would the threads
   and processes that a pinned thread starts. So a calling thread may run on any of the places, and
   so may the workers of every team but one. Without binding, all of this does nothing. */
#pragma once

#include "forks.h"

#if defined(_OPENMP) && defined(__linux__)
#include <sched.h>

#define MOST_PROCESSORS 8192 /* the most that Linux can be configured for */

static cpu_set_t all_places[MOST_PROCESSORS / CPU_SETSIZE];
static int has_places = 0;
static _Thread_local int keeps_workers_bound = 0;

static inline void add_processor(int number) {
    CPU_SET_S(number, sizeof all_places, all_places);
    has_places = 1;
}

/* A refusal leaves the thread where it was, which changes only the timing. */
static inline void unbind(void) { (void)sched_setaffinity(0, sizeof all_places, all_places); }

/* Any library's runtime may have pinned the thread since the last call. */
static inline void unbind_caller(void) {
    if (has_places && (has_lost_workers || !omp_in_parallel())) unbind();
}

/* The runtime pins the threads of a team whenever it adds some, and the next loop reuses them. */
static inline void unbind_team(int threads) {
    if (has_places && !keeps_workers_bound) {
#pragma omp parallel num_threads(threads)
        unbind();
    }
}
#else
static int keeps_workers_bound = 0;
#define add_processor(number) ((void)(number))
#define unbind_caller() ((void)0)
#define unbind_team(threads) ((void)0)
#endif
