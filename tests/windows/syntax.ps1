# Prints what PowerShell 5.1 would not understand in the scripts of a folder, by PowerShell's own parser.
param([string]$Folder)

$newer = 'QuestionMark', 'QuestionQuestion', 'QuestionQuestionEquals', 'QuestionDot', 'QuestionLBracket', 'AndAnd',
    'OrOr', 'Clean'
$parameters = 'AsHashtable', 'AsByteStream', 'AsArray', 'Parallel', 'EnumsAsStrings', 'AdditionalChildPath', 'Stable',
    'Top', 'LeafBase', 'SkipCertificateCheck', 'ProgressAction'
$commands = 'Add-Type', 'ConvertTo-Json', 'ForEach-Object', 'Get-CimInstance', 'Get-Disk', 'Get-FileHash',
    'Get-Partition', 'Get-PhysicalDisk', 'Get-PnpDeviceProperty', 'Get-StoragePool', 'Get-Volume', 'Import-Module',
    'Invoke-CimMethod', 'Move-Item', 'Remove-Item', 'Select-Object', 'Sort-Object', 'Update-HostStorageCache',
    'Where-Object', 'Add-PartitionAccessPath', 'Clear-Disk', 'Format-Volume', 'Get-SmbMultichannelConnection',
    'Get-SmbShare', 'Get-StorageSubSystem', 'Get-VirtualDisk', 'Initialize-Disk', 'New-Partition', 'New-SmbShare',
    'New-StoragePool', 'New-VirtualDisk', 'Remove-PartitionAccessPath', 'Remove-SmbShare', 'Remove-StoragePool',
    'Remove-VirtualDisk', 'Set-Disk', 'New-CimInstance', 'Update-SmbMultichannelConnection'

foreach ($file in [IO.Directory]::GetFiles($Folder, '*.ps1')) {
    $tokens = $errors = $null
    $tree = [Management.Automation.Language.Parser]::ParseFile($file, [ref]$tokens, [ref]$errors)
    $own = $tree.FindAll({ $args[0] -is [Management.Automation.Language.FunctionDefinitionAst] }, $true).Name
    $called = $tree.FindAll({ $args[0] -is [Management.Automation.Language.CommandAst] }, $true)
    $faults = @($errors.Message) +
        @($called | ForEach-Object { $_.GetCommandName() } | Where-Object { $_ -notin $commands + $own }) +
        @($tokens | Where-Object {
                $_.Kind -in $newer -or $_.ParameterName -in $parameters -or $_.Text -cmatch '`[eu]|[^\x00-\x7f]' -or
                $_.Name -match '^(Is(Windows|Linux|MacOS|CoreCLR)|PSStyle)$'
            } | ForEach-Object { $_.Text })
    $faults | Where-Object { $_ } | ForEach-Object { "$([IO.Path]::GetFileName($file)): $_" }
}
