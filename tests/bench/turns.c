/* Preloaded into a master, this measures the longest turn of its event loop: the most CPU time
 * between two calls of epoll_wait(), and the most time on the clock, which includes waiting for a
 * core. It keeps both, in nanoseconds, in the 16 bytes of the file that BENCH_TURNS names. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <time.h>

enum {
    CLOCKS = 2
};

static const clockid_t clocks[CLOCKS] = {CLOCK_THREAD_CPUTIME_ID, CLOCK_MONOTONIC};

static int64_t now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved
int epoll_wait(int poller, struct epoll_event *events, int most, int timeout_ms)
{
    static int64_t *longest_ns;
    static int64_t woken_ns[CLOCKS];
    const char *path = getenv("BENCH_TURNS");
    if (!longest_ns && path)
        longest_ns =
            mmap(NULL, sizeof woken_ns, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
    for (int i = 0; i < CLOCKS; i++) {
        int64_t turn_ns = now_ns(clocks[i]) - woken_ns[i];
        if (longest_ns && woken_ns[i] > 0 && turn_ns > longest_ns[i])
            longest_ns[i] = turn_ns;
    }
    int ready = epoll_pwait(poller, events, most, timeout_ms, NULL);
    for (int i = 0; i < CLOCKS; i++)
        woken_ns[i] = now_ns(clocks[i]);
    return ready;
}
