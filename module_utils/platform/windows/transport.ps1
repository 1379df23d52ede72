# Windows adds RDMA channels to a session by itself, where both ends have them.
param([string]$Server)

$ErrorActionPreference = 'Stop'

Update-SmbMultichannelConnection -ErrorAction SilentlyContinue
$channels = @(Get-SmbMultichannelConnection | Where-Object { $_.ServerName -eq $Server })
if ($channels | Where-Object { $_.ClientRdmaCapable -and $_.ServerRdmaCapable }) { 'RDMA' } else { 'TCP' }
