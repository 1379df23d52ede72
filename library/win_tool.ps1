#!powershell

#AnsibleRequires -CSharpUtil Ansible.Basic

$spec = @{
    options = @{
        name = @{ type = 'str'; required = $true; choices = 'python', 'fio' }
        folder = @{ type = 'str'; required = $true }
        package = @{ type = 'str'; required = $true }
        checksum = @{ type = 'str'; required = $true }
    }
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec)
$package = $module.Params.package
$program = "$($module.Params.name).exe"
$tools = [IO.Path]::Combine($env:ProgramW6432, 'ssdlab', 'tools')
$target = [IO.Path]::Combine($tools, $module.Params.folder)

function Expand-Package([string]$Into) {
    switch ([IO.Path]::GetExtension($package)) {
        '.zip' {
            Add-Type -AssemblyName System.IO.Compression.FileSystem
            [IO.Compression.ZipFile]::ExtractToDirectory($package, $Into)
        }
        '.msi' {
            # An administrative install only unpacks: it registers nothing, and leaves PATH alone.
            $msiexec = [IO.Path]::Combine($env:SystemRoot, 'System32', 'msiexec.exe')
            $process = [Diagnostics.Process]::Start($msiexec, "/a `"$package`" /qn TARGETDIR=`"$Into`"")
            $process.WaitForExit()
            if ($process.ExitCode) {
                throw "msiexec could not unpack it, and ended with $($process.ExitCode)"
            }
        }
        default { [IO.File]::Copy($package, [IO.Path]::Combine($Into, $program)) }
    }
}

if ([IO.File]::Exists([IO.Path]::Combine($target, $program))) {
    $module.ExitJson()
}

$algorithm, $wanted = $module.Params.checksum -split ':'
$digest = (Get-FileHash -LiteralPath $package -Algorithm $algorithm).Hash.ToLowerInvariant()
if ($digest -ne $wanted) {
    $module.FailJson("the package of $($module.Params.name) has the checksum ${algorithm}:$digest, not $($module.Params.checksum)")
}

# Not from the temporary folder: what is moved keeps the permissions of where it was made.
$draft = "$target.$PID"
try {
    $null = [IO.Directory]::CreateDirectory($draft)
}
catch {
    $module.FailJson("$tools cannot be written; connect as an administrator")
}
$problem = $null
try {
    Expand-Package -Into $draft
    $found = @([IO.Directory]::GetFiles($draft, $program, 'AllDirectories') | Sort-Object -Property Length)
    if (-not $found.Count) {
        throw "it holds no $program"
    }
    if ([IO.Directory]::Exists($target)) {
        [IO.Directory]::Delete($target, $true)
    }
    [IO.Directory]::Move([IO.Path]::GetDirectoryName($found[0]), $target)
}
catch {
    $problem = "$_"
}
# The installer's service or a virus scanner can still have a file open. What stays behind does no harm.
try {
    if ([IO.Directory]::Exists($draft)) {
        Remove-Item -LiteralPath $draft -Recurse -Force
    }
}
catch {
    $module.Warn("$draft could not be removed, and can be deleted: $_")
}
if ($problem) {
    $module.FailJson("the package of $($module.Params.name) could not be installed: $problem")
}
$module.Result.changed = $true
$module.ExitJson()
