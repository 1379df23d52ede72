---
description: Fusion-io ioDrive and ioMemory, with the VSL utilities
detect: '^/dev/fio[a-z]+ '
target:
  command: [fio-status, -Fiom.ctrl_dev_path, "{device}"]
  pattern: '^\s*(/dev/fct\d+)\s*$'
detach:
  - [fio-detach, "{target}"]
attach:
  - [fio-attach, "{target}"]
erase:
  - [fio-sure-erase, "{target}", -y]
resize:
  - [fio-format, -y, -b, "{sector_size}", -s, "{capacity_gb}G", "{target}"]
overformat:
  - [fio-format, -y, -b, "{sector_size}", -o, "{capacity_gb}G", "{target}"]
sector_sizes: [512, 4096]
telemetry:
  command: [fio-status, -a, "{target}"]
  patterns:
    temperature_c: 'Internal temperature: ([\d.]+) degC'
    power_w: 'PCIe Bus power: avg ([\d.]+)W'
    life_pct: 'Rated PBW: .*, ([\d.]+)% remaining'
    flash_bytes: 'Physical bytes written: ([\d,]+)'
  throttles_at: 78
