#!powershell

#AnsibleRequires -CSharpUtil Ansible.Basic

$spec = @{
    options = @{
        python = @{ type = 'str'; required = $true }
        fio = @{ type = 'str' }
        program = @{ type = 'str'; required = $true; no_log = $true }
        program_id = @{ type = 'str'; required = $true }
        request = @{ type = 'str'; required = $true; no_log = $true }
    }
    supports_check_mode = $true
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec)
$tools = [IO.Path]::Combine($env:ProgramW6432, 'ssdlab', 'tools')

$found = @{}
foreach ($name in @('python', 'fio' | Where-Object { $module.Params[$_] })) {
    $found[$name] = [IO.Path]::Combine($tools, $module.Params[$name], "$name.exe")
}
$module.Result.missing = @($found.Keys | Where-Object { -not [IO.File]::Exists($found[$_]) })
if ($module.Result.missing.Count) {
    $module.ExitJson()
}
if ($found.ContainsKey('fio')) {
    $env:SSDLAB_FIO = $found['fio']
}

# It outlasts this task, because work on a drive goes on in a detached copy.
$program = [IO.Path]::Combine($tools, "ssdlab-$($module.Params.program_id).pyz")
if (-not [IO.File]::Exists($program)) {
    $draft = "$program.$PID"
    [IO.File]::WriteAllBytes($draft, [Convert]::FromBase64String($module.Params.program))
    Move-Item -LiteralPath $draft -Destination $program -Force
}

$request = [IO.Path]::Combine($module.Tmpdir, 'request.json')
$reply = [IO.Path]::Combine($module.Tmpdir, 'reply.json')
[IO.File]::WriteAllBytes($request, [Convert]::FromBase64String($module.Params.request))
$ErrorActionPreference = 'Continue'
$printed = & $found['python'] -I $program $request --reply $reply 2>&1 | ForEach-Object { "$_" }
$ErrorActionPreference = 'Stop'
if (-not [IO.File]::Exists($reply)) {
    $module.FailJson("$($found['python']) gave no reply, and ended with ${LASTEXITCODE}: $($printed -join "`n")")
}
$module.Result.reply = [IO.File]::ReadAllText($reply)
$module.ExitJson()
