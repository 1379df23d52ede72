/* Preloaded into fio, this notes each read, write and sync that the engine psync makes, in the file $IO_CALLS. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int record = -1;

__attribute__((constructor)) static void begin(void) {
    record = open(getenv("IO_CALLS"), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
}

static void note(const char *kind, int file, long long offset, size_t size) {
    struct timespec now;
    struct stat facts;
    char line[200];
    long thread = syscall(SYS_gettid);
    clock_gettime(CLOCK_MONOTONIC, &now);
    syscall(SYS_fstat, file, &facts);
    int length = snprintf(line, sizeof line, "%s %ld.%06ld %ld %d %lu %d %lld %zu\n", kind, now.tv_sec,
                          now.tv_nsec / 1000, thread, getpriority(PRIO_PROCESS, thread), facts.st_ino,
                          !!(fcntl(file, F_GETFL) & O_DIRECT), offset, size);
    if (write(record, line, length) != length) abort();
}

ssize_t pread64(int file, void *data, size_t size, off64_t offset) {
    note("read", file, offset, size);
    return syscall(SYS_pread64, file, data, size, offset);
}

ssize_t pwrite64(int file, const void *data, size_t size, off64_t offset) {
    note("write", file, offset, size);
    return syscall(SYS_pwrite64, file, data, size, offset);
}

int fsync(int file) {
    note("fsync", file, 0, 0);
    return syscall(SYS_fsync, file);
}

int fdatasync(int file) {
    note("fdatasync", file, 0, 0);
    return syscall(SYS_fdatasync, file);
}
