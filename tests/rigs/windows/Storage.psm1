# Stand-ins for the cmdlets that Wine lacks. Names and types are those of Microsoft's pages on the classes MSFT_Disk,
# MSFT_PhysicalDisk, MSFT_Partition, MSFT_Volume, MSFT_StoragePool, Win32_DiskDrive and Win32_PageFileUsage.

# A host that writes 1,5 for one and a half.
[Globalization.CultureInfo]::CurrentCulture = 'de-DE'

function Get-Machine {
    $machine = Microsoft.PowerShell.Utility\ConvertFrom-Json ([IO.File]::ReadAllText('C:\rig\machine.json'))
    $machine.disks = @($machine.disks | Where-Object { -not $_.unmade })
    $machine
}

function Get-Identity($Disk) {
    @{
        UniqueId = $Disk.UniqueId; SerialNumber = $Disk.SerialNumber; AdapterSerialNumber = $Disk.AdapterSerialNumber
        Model = $Disk.Model; FirmwareVersion = $Disk.FirmwareVersion; Size = [uint64]$Disk.Size
        LogicalSectorSize = [uint32]$Disk.LogicalSectorSize; BusType = [uint16]$Disk.BusType
    }
}

function Get-Disk($UniqueId, $VirtualDisk) {
    $machine = Get-Machine
    if ($machine.fails) {
        Write-Error $machine.fails -ErrorAction Stop
    }
    foreach ($disk in $machine.disks | Where-Object { $_.is_basic -and -not $_.pool }) {
        if (($UniqueId -and $disk.UniqueId -ne $UniqueId) -or ($VirtualDisk -and $disk.space -ne $VirtualDisk.FriendlyName)) {
            continue
        }
        $item = (Get-Identity $disk) + @{ Number = [uint32]$disk.Number; Guid = $disk.Guid; LargestFreeExtent = $disk.Size }
        foreach ($state in 'IsBoot', 'IsSystem', 'BootFromDisk', 'IsClustered', 'IsOffline', 'IsReadOnly') {
            $item[$state] = $disk.$state
        }
        [pscustomobject]$item
    }
}

function Get-PhysicalDisk($StoragePool) {
    foreach ($disk in (Get-Machine).disks | Where-Object { -not $StoragePool -or $_.pool -eq $StoragePool.FriendlyName }) {
        [pscustomobject]((Get-Identity $disk) + @{ DeviceId = [string]$disk.Number })
    }
}

function Get-StoragePool {
    [pscustomobject]@{ FriendlyName = 'Primordial'; IsPrimordial = $true }
    foreach ($name in (Get-Machine).disks | ForEach-Object { $_.pool } | Where-Object { $_ }) {
        [pscustomobject]@{ FriendlyName = $name; IsPrimordial = $false }
    }
}

function Get-Partition {
    foreach ($disk in (Get-Machine).disks) {
        foreach ($part in $disk.partitions) {
            [pscustomobject]@{
                DiskNumber = [uint32]$disk.Number; AccessPaths = [string[]]$part.AccessPaths
                GptType = $part.GptType; MbrType = $part.MbrType
            }
        }
    }
}

function Get-Volume {
    foreach ($part in (Get-Machine).disks | ForEach-Object { $_.partitions } | Where-Object { $_.AccessPaths }) {
        [pscustomobject]@{ Path = $part.AccessPaths[-1]; FileSystem = [string]$part.FileSystem }
    }
}

function Get-CimInstance([ValidateSet('Win32_PageFileUsage', 'Win32_DiskDrive')]$ClassName) {
    $machine = Get-Machine
    if ($ClassName -eq 'Win32_PageFileUsage') {
        return @($machine.page_files | Where-Object { $_ } | ForEach-Object { [pscustomobject]@{ Name = $_ } })
    }
    foreach ($disk in $machine.disks) {
        $instance = 'SCSI\DISK&VEN_TEST\5&{0}&0&{1:X6}' -f $disk.adapter, $disk.unit
        [pscustomobject]@{ Index = [uint32]$disk.Number; PNPDeviceID = $instance; SCSILogicalUnit = [uint16]$disk.unit }
    }
}

function Get-PnpDeviceProperty {
    [CmdletBinding()]
    param([string]$InstanceId, [string[]]$KeyName)
    $adapter = ($InstanceId -split '&')[2]
    $disk = @((Get-Machine).disks | Where-Object { $_.adapter -eq $adapter })[0]
    $values = @{
        DEVPKEY_Device_Parent = "PCI\VEN_1234&DEV_5678&$adapter"; DEVPKEY_Device_EnumeratorName = 'PCI'
        DEVPKEY_Device_Service = $disk.driver[0]; DEVPKEY_Device_DriverVersion = $disk.driver[1]
        DEVPKEY_Device_BusNumber = [uint32](0x3a + $disk.Number); DEVPKEY_Device_Address = [uint32]0
        DEVPKEY_PciDevice_CurrentLinkSpeed = [uint32]3; DEVPKEY_PciDevice_CurrentLinkWidth = [uint32]4
        DEVPKEY_PciDevice_MaxLinkSpeed = [uint32]4; DEVPKEY_PciDevice_MaxLinkWidth = [uint32]4
    }
    $KeyName | ForEach-Object { [pscustomobject]@{ KeyName = $_; Data = $values[$_] } }
}

function Update-HostStorageCache {
    [CmdletBinding()]
    param()
}

function New-CimInstance([ValidateSet('Win32_ProcessStartup')]$ClassName, [switch]$ClientOnly, $Property) {
    if (-not $ClientOnly) {
        throw 'Win32_ProcessStartup is abstract, so an instance of it exists only on the client'
    }
    [pscustomobject]$Property
}

# The tests' own server starts the process, outside any job, as WMI's service does.
function Invoke-CimMethod {
    [CmdletBinding()]
    param([ValidateSet('Win32_Process')]$ClassName, [ValidateSet('Create')]$MethodName, $Arguments)
    if ($Arguments.ProcessStartupInformation.CreateFlags -ne 0x01000000) {
        throw "the process would stay in WMI's job, under its quotas"
    }
    [IO.File]::WriteAllText('C:\rig\wmi.draft', $Arguments.CommandLine)
    [IO.File]::Move('C:\rig\wmi.draft', 'C:\rig\wmi.request')
    while (-not [IO.File]::Exists('C:\rig\wmi.reply')) {
        Start-Sleep -Milliseconds 50
    }
    [pscustomobject]@{ ReturnValue = [uint32]0; ProcessId = [uint32][IO.File]::ReadAllText('C:\rig\wmi.reply') }
    [IO.File]::Delete('C:\rig\wmi.reply')
}
