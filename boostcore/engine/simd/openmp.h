/* The few OpenMP calls that the engine makes, with their meaning in a serial build. */
#pragma once

#include <time.h>

#ifdef _OPENMP
#include <omp.h>
#define HAS_OPENMP 1
#define thread_number() omp_get_thread_num()
#define openmp_limit() omp_get_max_threads()
#else
#define HAS_OPENMP 0
#define thread_number() 0
#define openmp_limit() 1
#endif

/* GNU's runtime would wait in a forked child for threads that stayed with the parent. */
#if defined(_OPENMP) && defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 9
#define release_workers() ((void)omp_pause_resource_all(omp_pause_soft))
#else
#define release_workers() ((void)0)
#endif

static inline double clock_seconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
