# Stand-ins for the cmdlets that make stripes, file systems and shares, with the parameters of Microsoft's pages.
# A disk that is `unmade` becomes the stripe. A file system's files go to the folder that it would be mounted on.

function Edit-Machine([object[]]$Call, [scriptblock]$Change) {
    $machine = Microsoft.PowerShell.Utility\ConvertFrom-Json ([IO.File]::ReadAllText('C:\rig\machine.json'))
    & $Change $machine
    [IO.File]::WriteAllText('C:\rig\machine.json', (ConvertTo-Json $machine -Depth 9 -EscapeHandling EscapeNonAscii))
    [IO.File]::AppendAllText('C:\rig\calls.jsonl', (ConvertTo-Json $Call -Compress -EscapeHandling EscapeNonAscii) + "`n")
}

function Get-StorageSubSystem($PhysicalDisk) {
    [pscustomobject]@{ UniqueId = 'Speicher' }
}

function New-StoragePool {
    [CmdletBinding()]
    param($FriendlyName, [ValidateSet('Speicher')]$StorageSubSystemUniqueId, $PhysicalDisks, $LogicalSectorSizeDefault)
    Edit-Machine (@('New-StoragePool') + $PhysicalDisks.DeviceId) {
        $args[0].disks | Where-Object { $_.UniqueId -in $PhysicalDisks.UniqueId } | ForEach-Object { $_.pool = $FriendlyName }
    }
}

function Remove-StoragePool {
    [CmdletBinding(SupportsShouldProcess)]
    param($InputObject)
    Edit-Machine @('Remove-StoragePool') {
        $args[0].disks | Where-Object { $_.pool -eq $InputObject.FriendlyName } | ForEach-Object { $_.pool = $null }
    }
}

function New-VirtualDisk {
    [CmdletBinding()]
    param(
        $StoragePoolFriendlyName, $FriendlyName, $ResiliencySettingName, [uint16]$NumberOfColumns, [uint64]$Interleave,
        [ValidateSet('Thin', 'Fixed')]$ProvisioningType, [switch]$UseMaximumSize, [uint64]$WriteCacheSize
    )
    Edit-Machine 'New-VirtualDisk', $ResiliencySettingName, $NumberOfColumns, $Interleave, $WriteCacheSize {
        $args[0].disks | Where-Object { $_.unmade } | ForEach-Object { $_.unmade = $false; $_.space = $FriendlyName }
    }
    [pscustomobject]@{ FriendlyName = $FriendlyName }
}

function Get-VirtualDisk {
    (Get-Machine).disks | Where-Object { $_.space } | ForEach-Object { [pscustomobject]@{ FriendlyName = $_.space } }
}

function Remove-VirtualDisk {
    [CmdletBinding(SupportsShouldProcess)]
    param($InputObject)
    Edit-Machine @('Remove-VirtualDisk') {
        $args[0].disks | Where-Object { $_.space -eq $InputObject.FriendlyName } |
            ForEach-Object { $_.unmade = $true; $_.space = $null }
    }
}

function Set-Disk {
    [CmdletBinding()]
    param($UniqueId, [bool]$IsOffline, [bool]$IsReadOnly, $Guid)
    if ($Guid) {
        Edit-Machine @('Set-Disk') { ($args[0].disks | Where-Object { $_.UniqueId -eq $UniqueId }).Guid = $Guid }
    }
}

function Initialize-Disk {
    [CmdletBinding()]
    param($UniqueId, [ValidateSet('GPT')]$PartitionStyle)
    Edit-Machine 'Initialize-Disk', (Get-Disk -UniqueId $UniqueId).Number {}
}

function New-Partition {
    [CmdletBinding()]
    param([uint32]$DiskNumber, [uint64]$Size, [switch]$UseMaximumSize)
    [pscustomobject]@{ DiskNumber = $DiskNumber }
}

function Format-Volume {
    [CmdletBinding(SupportsShouldProcess)]
    param($Partition, $FileSystem)
    Edit-Machine 'Format-Volume', $Partition.DiskNumber, $FileSystem {}
}

function Add-PartitionAccessPath {
    [CmdletBinding()]
    param($InputObject, $AccessPath)
    Edit-Machine @('Add-PartitionAccessPath') {
        ($args[0].disks | Where-Object { $_.Number -eq $InputObject.DiskNumber }).partitions =
            @(@{ AccessPaths = @("$AccessPath\"); FileSystem = 'NTFS' })
    }
}

function Remove-PartitionAccessPath {
    [CmdletBinding()]
    param($InputObject, $AccessPath)
    [IO.Directory]::GetFiles($AccessPath) | ForEach-Object { [IO.File]::Delete($_) }
}

function Clear-Disk {
    [CmdletBinding(SupportsShouldProcess)]
    param($InputObject, [switch]$RemoveData, [switch]$RemoveOEM)
    Edit-Machine 'Clear-Disk', $InputObject.Number {
        $args[0].disks | Where-Object { $_.Number -eq $InputObject.Number } | ForEach-Object { $_.partitions = @(); $_.Guid = $null }
    }
}

function New-SmbShare {
    [CmdletBinding()]
    param($Name, $Path, [string[]]$ChangeAccess, $CachingMode, [switch]$Temporary)
    Edit-Machine 'New-SmbShare', $ChangeAccess[0], $CachingMode { $args[0].shares += $Name }
}

function Get-SmbShare {
    (Get-Machine).shares | ForEach-Object { [pscustomobject]@{ Name = $_ } }
}

function Remove-SmbShare {
    [CmdletBinding()]
    param($Name, [switch]$Force)
    Edit-Machine @('Remove-SmbShare') { $args[0].shares = @($args[0].shares | Where-Object { $_ -ne $Name }) }
}
