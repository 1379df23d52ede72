---
requires_ansible: ">=2.19.4,<2.23"
