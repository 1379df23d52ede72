/* For LD_PRELOAD: hands each NVMe and SCSI ioctl to the drives' models, which read and write the caller's memory.
 * A model also sees each read() and write() of its disk, and may fail it. */
#include <errno.h>
#include <scsi/sg.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum { READ = 1, WRITE };

static int64_t ask(int descriptor, uint32_t request, void *argument)
{
    struct sockaddr_un address = {AF_UNIX, "/dev/models"};
    int64_t question[] = {descriptor, request, (intptr_t)argument}, answer = -EIO;
    int link = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (connect(link, (struct sockaddr *)&address, sizeof address) == 0 && send(link, question, sizeof question, 0) > 0)
        while (recv(link, &answer, sizeof answer, 0) < 0 && errno == EINTR)
            continue;
    close(link);
    if (answer < 0)
        errno = -answer;
    return answer;
}

int ioctl(int descriptor, unsigned long request, ...)
{
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if ((request >> 8 & 0xFF) != 'N' && request != SG_IO)
        return syscall(SYS_ioctl, descriptor, request, argument);
    int64_t answer = ask(descriptor, request, argument);
    return answer < 0 ? -1 : answer;
}

static int is_refused(int descriptor, uint32_t request)
{
    struct stat node;
    /* The C library of an older Debian, whose programs also load this, has no symbol fstat. */
    return syscall(SYS_fstat, descriptor, &node) == 0 && S_ISBLK(node.st_mode) && ask(descriptor, request, 0) == -EIO;
}

ssize_t read(int descriptor, void *data, size_t size)
{
    return is_refused(descriptor, READ) ? -1 : syscall(SYS_read, descriptor, data, size);
}

ssize_t write(int descriptor, const void *data, size_t size)
{
    return is_refused(descriptor, WRITE) ? -1 : syscall(SYS_write, descriptor, data, size);
}
