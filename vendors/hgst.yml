---
description: HGST Ultrastar SN100 and SN150, with HGST Device Manager
detect: ' HUSPR\w+'
target: "{controller}"
erase:
  - [hdm, secure-erase, --force, --type, user, --path, "{target}"]
resize: &resize
  - [hdm, resize, --force, --size, "{capacity_gb}", --path, "{target}"]
overformat: *resize
