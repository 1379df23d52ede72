# Has WMI start a command line, which is given in base64.
param($Encoded)
$line = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($Encoded))
# CREATE_BREAKAWAY_FROM_JOB frees the process from the quotas of WMI's own job, such as 512 MB of memory.
$startup = New-CimInstance -ClassName Win32_ProcessStartup -ClientOnly -Property @{ CreateFlags = [uint32]0x01000000 }
$arguments = @{ CommandLine = $line; ProcessStartupInformation = $startup }
Invoke-CimMethod -ClassName Win32_Process -MethodName Create -Arguments $arguments -ErrorAction Stop |
    Select-Object -Property ReturnValue, ProcessId
