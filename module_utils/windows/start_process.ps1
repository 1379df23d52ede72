# Has WMI start a command line, which is given in base64.
param($Encoded)
$line = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($Encoded))
Invoke-CimMethod -ClassName Win32_Process -MethodName Create -Arguments @{ CommandLine = $line } -ErrorAction Stop |
    Select-Object -Property ReturnValue, ProcessId
