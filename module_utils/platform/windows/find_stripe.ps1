param([string]$Name)

$ErrorActionPreference = 'Stop'
Import-Module -Name Storage

foreach ($space in Get-VirtualDisk | Where-Object { $_.FriendlyName -eq $Name }) {
    (Get-Disk -VirtualDisk $space).UniqueId
}
