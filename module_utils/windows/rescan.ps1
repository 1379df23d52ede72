Update-HostStorageCache -ErrorAction Stop
