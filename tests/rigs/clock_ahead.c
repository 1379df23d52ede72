/* With LD_PRELOAD, the wall clock is 30 s ahead. Timers stay true, as on a host whose clock was set wrong. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now)
{
	int failed = syscall(SYS_clock_gettime, clock, now);

	if (!failed && clock == CLOCK_REALTIME)
		now->tv_sec += 30;
	return failed;
}
