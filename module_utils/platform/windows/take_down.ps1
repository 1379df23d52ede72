# Only a partition table with one of ssdlab's own GUIDs is cleared, and only the pool of the volume's name removed.
param([string]$Name, [string[]]$Guids, [string]$Folder)

$ErrorActionPreference = 'Stop'
Import-Module -Name Storage

foreach ($disk in Get-Disk | Where-Object { $_.Guid -and $Guids -contains $_.Guid }) {
    foreach ($partition in Get-Partition | Where-Object { $_.DiskNumber -eq $disk.Number }) {
        foreach ($path in $partition.AccessPaths | Where-Object { $_ -and $_.StartsWith($Folder, 'OrdinalIgnoreCase') }) {
            Remove-PartitionAccessPath -InputObject $partition -AccessPath $path
        }
    }
    Clear-Disk -InputObject $disk -RemoveData -RemoveOEM -Confirm:$false
}
foreach ($space in Get-VirtualDisk | Where-Object { $_.FriendlyName -eq $Name }) {
    Remove-VirtualDisk -InputObject $space -Confirm:$false
}
foreach ($pool in Get-StoragePool | Where-Object { $_.FriendlyName -eq $Name }) {
    Remove-StoragePool -InputObject $pool -Confirm:$false
}
