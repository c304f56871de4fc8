/* What keeps OpenMP from waiting, in a forked child, for workers that stayed with the parent.

   GNU's runtime gives each calling thread its own workers, and ends them on request. LLVM's and
   Intel's share one pool among all callers. A hard pause ends that pool only if no other thread has
   ever called the runtime, and it frees locks that other libraries go on using. So those runtimes
   are left to their own fork handler, which starts them afresh in the child. They have no handler
   if another library started them under KMP_INIT_AT_FORK=FALSE, and that child uses no workers. */
#pragma once

#include "openmp.h"

/* Once this is set, nothing may call the runtime: a thread that is gone may hold its locks. */
static int has_lost_workers = 0;

#if defined(_OPENMP) && !defined(_WIN32)

#if !defined(__clang__) && __GNUC__ >= 9
#ifdef __ELF__
/* What GCC compiled may still run on LLVM's runtime, which conda can install under GNU's name. */
extern int kmp_get_blocktime(void) __attribute__((weak));
#define is_gnu_runtime() (kmp_get_blocktime == NULL)
#else
#define is_gnu_runtime() 1
#endif
#define end_workers() (is_gnu_runtime() && omp_pause_resource_all(omp_pause_soft) == 0)
#else
#define end_workers() 0
#endif

/* A runtime that starts afresh forgets its settings, so an odd chunk size shows whether it did. */
#define MARKED_CHUNK 1000003

static _Thread_local struct {
    int has_ended_workers, limit, is_limited, chunk;
    omp_sched_t schedule;
} at_fork;

#ifdef __GLIBC__
#include <stdio.h>
#include <unistd.h>

/* The runtime's destructor would wait for the lost workers, so the process ends ahead of it, once
   Python has shut down. The children of `multiprocessing` skip destructors in the same way. */
static void exit_at_once(int status, void *unused) {
    fflush(NULL);
    _exit(status);
}
#define skip_destructors() ((void)on_exit(exit_at_once, NULL))
#else
#define skip_destructors() ((void)0)
#endif

static inline void start_runtime(void) { (void)omp_get_dynamic(); }

static inline void prepare_fork(void) {
    forget_team();
    if (has_lost_workers) return;
    at_fork.has_ended_workers = end_workers();
    if (at_fork.has_ended_workers) return;
    at_fork.limit = omp_get_max_threads();
    at_fork.is_limited = at_fork.limit != omp_get_num_procs();
    omp_get_schedule(&at_fork.schedule, &at_fork.chunk);
    omp_set_schedule(omp_sched_dynamic, MARKED_CHUNK);
}

static inline void finish_fork(int is_child) {
    omp_sched_t schedule;
    int chunk;
    if (has_lost_workers || at_fork.has_ended_workers) return;
    omp_get_schedule(&schedule, &chunk);
    omp_set_schedule(at_fork.schedule, at_fork.chunk);
    if (!is_child) return;
    if (chunk == MARKED_CHUNK) {
        has_lost_workers = 1;
        skip_destructors();
    } else if (at_fork.is_limited) {
        omp_set_num_threads(at_fork.limit);
    }
}
#else
#define start_runtime() ((void)0)
#define prepare_fork() ((void)0)
#define finish_fork(is_child) ((void)(is_child))
#endif
