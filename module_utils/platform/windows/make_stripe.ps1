param([string]$Name, [string[]]$Members, [uint64]$Interleave, [uint64]$Sector)

$ErrorActionPreference = 'Stop'
Import-Module -Name Storage

$disks = @(Get-PhysicalDisk | Where-Object { $Members -contains $_.UniqueId })
if ($disks.Count -ne $Members.Count) {
    throw "the ids of its $($Members.Count) members match $($disks.Count) disks"
}
# The subsystem's name is in the host's language.
$subsystem = @(Get-StorageSubSystem -PhysicalDisk $disks[0])[0]
$pool = @{ StorageSubSystemUniqueId = $subsystem.UniqueId; PhysicalDisks = $disks; LogicalSectorSizeDefault = $Sector }
$null = New-StoragePool -FriendlyName $Name @pool
$shape = @{ ResiliencySettingName = 'Simple'; NumberOfColumns = $disks.Count; Interleave = $Interleave }
$size = @{ ProvisioningType = 'Fixed'; UseMaximumSize = $true; WriteCacheSize = 0 }
$space = New-VirtualDisk -StoragePoolFriendlyName $Name -FriendlyName $Name @shape @size
$disk = Get-Disk -VirtualDisk $space
Set-Disk -UniqueId $disk.UniqueId -IsOffline $false
Set-Disk -UniqueId $disk.UniqueId -IsReadOnly $false
