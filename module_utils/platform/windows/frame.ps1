# powershell.py puts a script and its arguments in here, and reads its value or its error from one line of ASCII.
$ProgressPreference = 'SilentlyContinue'
try {
    $reply = @{ value = & { <# script #> } <# arguments #> }
}
catch {
    $reply = @{ error = "$_" }
}
$json = ConvertTo-Json -InputObject $reply -Depth 8 -Compress
[Console]::Out.WriteLine('ssdlab-json:' + [Convert]::ToBase64String([Text.Encoding]::UTF8.GetBytes($json)))
