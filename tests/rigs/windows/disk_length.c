/* Linked into fio, for a \\.\PhysicalDriveN that is a file: Wine does not tell its length. */
#include <windows.h>
#include <winioctl.h>

static BOOL WINAPI answer(HANDLE disk, DWORD code, void *in, DWORD in_size, void *out, DWORD out_size, DWORD *returned,
                          OVERLAPPED *overlapped)
{
    return code == IOCTL_DISK_GET_LENGTH_INFO && GetFileSizeEx(disk, &((GET_LENGTH_INFORMATION *)out)->Length);
}

void *__wrap___imp_DeviceIoControl = answer;
