param([string]$Disk, [string]$Guid, [string]$Path, [uint64]$Size)

$ErrorActionPreference = 'Stop'
Import-Module -Name Storage

if (@(Get-Disk | Where-Object { $_.UniqueId -eq $Disk }).Count -ne 1) {
    throw "the id $Disk is not that of one disk"
}
# This refuses a disk that has a partition table.
Initialize-Disk -UniqueId $Disk -PartitionStyle GPT
Set-Disk -UniqueId $Disk -Guid $Guid
$found = Get-Disk -UniqueId $Disk
$extent = if ($Size -lt $found.LargestFreeExtent) { @{ Size = $Size } } else { @{ UseMaximumSize = $true } }
$partition = New-Partition -DiskNumber $found.Number @extent
$null = Format-Volume -Partition $partition -FileSystem NTFS -Confirm:$false
Add-PartitionAccessPath -InputObject $partition -AccessPath $Path
