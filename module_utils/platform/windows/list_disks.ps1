# What Windows knows of its disks, for storage.py to judge. If a query fails, so does the listing.
param([switch]$Adapters)

$ErrorActionPreference = 'Stop'
Import-Module -Name Storage

function Get-DeviceFact([string]$InstanceId, [string[]]$Names) {
    $facts = @{}
    foreach ($found in Get-PnpDeviceProperty -InstanceId $InstanceId -KeyName $Names -ErrorAction SilentlyContinue) {
        $facts[$found.KeyName] = $found.Data
    }
    $facts
}

$identity = 'UniqueId', 'SerialNumber', 'AdapterSerialNumber', 'Model', 'FirmwareVersion', 'BusType', 'Size',
    'LogicalSectorSize'
$states = 'IsBoot', 'IsSystem', 'BootFromDisk', 'IsClustered', 'IsOffline', 'IsReadOnly'
$listing = @{
    disks = @(Get-Disk | Select-Object -Property ($identity + $states + 'Number'))
    physical = @(Get-PhysicalDisk | Select-Object -Property ($identity + 'DeviceId'))
    partitions = @(Get-Partition | Select-Object -Property DiskNumber, AccessPaths, GptType, MbrType)
    volumes = @(Get-Volume | Select-Object -Property Path, FileSystem, FileSystemLabel)
    page_files = @(Get-CimInstance -ClassName Win32_PageFileUsage | Select-Object -Property Name)
    drives = @(Get-CimInstance -ClassName Win32_DiskDrive | Select-Object -Property Index, PNPDeviceID, SCSILogicalUnit)
    pools = @(
        foreach ($pool in Get-StoragePool | Where-Object { -not $_.IsPrimordial }) {
            @{ name = $pool.FriendlyName; members = @(Get-PhysicalDisk -StoragePool $pool | Select-Object -Property UniqueId) }
        }
    )
    adapters = @{}
}

# Each of these takes a good part of a second, and the guard needs none.
if ($Adapters) {
    $names = 'DEVPKEY_Device_Service', 'DEVPKEY_Device_DriverVersion', 'DEVPKEY_Device_Numa_Node',
        'DEVPKEY_Device_BusNumber', 'DEVPKEY_Device_Address', 'DEVPKEY_Device_EnumeratorName',
        'DEVPKEY_PciDevice_CurrentLinkSpeed', 'DEVPKEY_PciDevice_CurrentLinkWidth',
        'DEVPKEY_PciDevice_MaxLinkSpeed', 'DEVPKEY_PciDevice_MaxLinkWidth'
    foreach ($drive in $listing.drives) {
        $parent = (Get-DeviceFact $drive.PNPDeviceID 'DEVPKEY_Device_Parent')['DEVPKEY_Device_Parent']
        if ($parent) {
            $listing.adapters[$drive.PNPDeviceID] = Get-DeviceFact $parent $names
        }
    }
}
$listing
