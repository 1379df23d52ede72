# With a path, offers it to one user until the next boot. Without, takes the share away.
param([string]$Name, [string]$Path, [string]$User)

$ErrorActionPreference = 'Stop'

if ($Path) {
    $null = New-SmbShare -Name $Name -Path $Path -ChangeAccess $User -CachingMode None -Temporary
}
elseif (Get-SmbShare | Where-Object { $_.Name -eq $Name }) {
    Remove-SmbShare -Name $Name -Force
}
