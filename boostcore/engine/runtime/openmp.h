/* The few OpenMP calls that the engine makes, with their meaning in a serial build. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <time.h>
#ifdef _MSC_VER
#include <intrin.h>
#endif

#ifdef _OPENMP
#include <omp.h>
#define HAS_OPENMP 1
#define thread_number() omp_get_thread_num()
#define team_size() omp_get_num_threads()
#define openmp_limit() omp_get_max_threads()
#define openmp_processors() omp_get_num_procs()
#else
#define HAS_OPENMP 0
#define thread_number() 0
#define team_size() 1
#define openmp_limit() 1
#define openmp_processors() 1
#endif

#if defined(_OPENMP) && !defined(_WIN32)
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>

#define MOST_TRIAL_THREADS 1024
#define RUNTIME_BYTES (12 << 20) /* room for the runtime's own records, and for the work itself */
/* LLVM's runtime asks for a little more than the default stack. The C library keeps the stacks of a
   trial mapped, so they must be large enough to serve again, or they would be in the way. */
#define SPARE_STACK_BYTES (256 << 10)

/* Each thread that starts parallel loops has workers of its own. */
static _Thread_local int last_team = 1, largest_team = 1;

static void *wait_at_gate(void *gate) {
    pthread_mutex_lock(gate);
    pthread_mutex_unlock(gate);
    return NULL;
}

/* Start up to `wanted` threads and end them again, to learn how many more can exist at once. */
static int try_threads(int wanted) {
    pthread_t threads[MOST_TRIAL_THREADS];
    pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    void *volatile room = malloc(RUNTIME_BYTES);
    int count = 0;
    pthread_attr_t attributes;
    size_t stack_bytes;
    pthread_attr_init(&attributes);
    if (pthread_attr_getstacksize(&attributes, &stack_bytes) == 0)
        pthread_attr_setstacksize(&attributes, stack_bytes + SPARE_STACK_BYTES);
    pthread_mutex_lock(&gate);
    while (room && count < wanted && count < MOST_TRIAL_THREADS &&
           pthread_create(threads + count, &attributes, wait_at_gate, &gate) == 0)
        count++;
    pthread_mutex_unlock(&gate);
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
    pthread_mutex_destroy(&gate);
    pthread_attr_destroy(&attributes);
    free(room);
    return count;
}

static int has_memory_cap(void) {
    struct rlimit space, data;
    if (getrlimit(RLIMIT_AS, &space) || getrlimit(RLIMIT_DATA, &data)) return 1;
    return space.rlim_cur != RLIM_INFINITY || data.rlim_cur != RLIM_INFINITY;
}

/* OpenMP ends the process if it cannot start a thread, so a team grows only by threads that a trial
   could start. A smaller team ends its surplus threads, and under a memory cap their memory may be
   gone when they are wanted again. No thread is started that would find no task. */
static inline int possible_team(int wanted, ptrdiff_t tasks) {
    if (wanted > last_team && wanted > tasks) wanted = tasks > last_team ? (int)tasks : last_team;
    if (wanted > last_team && (wanted > largest_team || has_memory_cap()))
        wanted = last_team + try_threads(wanted - last_team);
    if (wanted > largest_team) largest_team = wanted;
    return last_team = wanted;
}

#define forget_team() (last_team = largest_team = 1)
#else
#define possible_team(wanted, tasks) (wanted)
#define forget_team() ((void)0)
#endif

/* Add to a counter that several threads share, and return what it held before. */
static inline int64_t fetch_and_add(volatile int64_t *counter, int64_t amount) {
#ifdef _MSC_VER
    return _InterlockedExchangeAdd64(counter, amount);
#else
    return __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
#endif
}

static inline int64_t read_count(const volatile int64_t *counter) { return *counter; }

#ifdef _WIN32
__declspec(dllimport) void __stdcall Sleep(unsigned long milliseconds); /* windows.h would clash */
#define nap() Sleep(1)
#else
#define nap() nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL)
#endif

static inline double clock_seconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
