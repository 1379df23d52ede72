/* For LD_PRELOAD: hands each NVMe and SCSI ioctl to the drives' models, which read and write the caller's memory. */
#include <errno.h>
#include <scsi/sg.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

int ioctl(int descriptor, unsigned long request, ...)
{
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if ((request >> 8 & 0xFF) != 'N' && request != SG_IO)
        return syscall(SYS_ioctl, descriptor, request, argument);

    struct sockaddr_un address = {AF_UNIX, "/dev/models"};
    int64_t question[] = {descriptor, (uint32_t)request, (intptr_t)argument}, answer = -EIO;
    int link = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (connect(link, (struct sockaddr *)&address, sizeof address) == 0 && write(link, question, sizeof question) > 0)
        while (read(link, &answer, sizeof answer) < 0 && errno == EINTR)
            continue;
    close(link);
    if (answer >= 0)
        return answer;
    errno = -answer;
    return -1;
}
