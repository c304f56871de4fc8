/* A hint that large working buffers should sit on huge pages, where the system has them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#if defined(__linux__)
#include <sys/mman.h>
#endif

static inline void prefer_huge_pages(void *data, size_t bytes) {
#if defined(MADV_HUGEPAGE)
    const uintptr_t page = 4096, start = ((uintptr_t)data + page - 1) & ~(page - 1);
    if (bytes >= (size_t)1 << 22) madvise((void *)start, bytes - page, MADV_HUGEPAGE);
#endif
}
