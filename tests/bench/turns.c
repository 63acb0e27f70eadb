/* Preloaded into a master, this measures the longest turn of its event loop: the most CPU time
 * between two calls of epoll_wait(). It keeps that, in nanoseconds, in the eight bytes of the file
 * that BENCH_TURNS names. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <time.h>

static int64_t cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved
int epoll_wait(int poller, struct epoll_event *events, int most, int timeout_ms)
{
    static int64_t *longest_ns;
    static int64_t woken_ns;
    const char *path = getenv("BENCH_TURNS");
    if (!longest_ns && path)
        longest_ns = mmap(NULL, sizeof *longest_ns, PROT_READ | PROT_WRITE, MAP_SHARED,
                          open(path, O_RDWR), 0);
    int64_t turn_ns = cpu_ns() - woken_ns;
    if (longest_ns && woken_ns > 0 && turn_ns > *longest_ns)
        *longest_ns = turn_ns;
    int ready = epoll_pwait(poller, events, most, timeout_ms, NULL);
    woken_ns = cpu_ns();
    return ready;
}
