/* Under any name, this passes its command line to tools.py. */
#include <stdio.h>
#include <windows.h>

int wmain(void)
{
    static wchar_t command[32768] = L"C:\\rig\\python\\python.exe -I C:\\rig\\tools.py ";
    STARTUPINFOW startup = {sizeof startup};
    PROCESS_INFORMATION process;
    DWORD status = 127;

    wcscat(command, GetCommandLineW());
    if (CreateProcessW(NULL, command, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &process)) {
        WaitForSingleObject(process.hProcess, INFINITE);
        GetExitCodeProcess(process.hProcess, &status);
    }
    return status;
}
