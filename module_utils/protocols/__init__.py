"""The commands of NVMe, SATA, SAS and vendors' tools, behind the interface `Drive`."""
