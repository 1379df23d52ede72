"""A disk as Storage.psm1 and ioctls.py want it described."""

OLD_DATA = b"old data"
NVME, SATA, SAS, SPACES = 17, 11, 10, 16


def disk(number, serial, size, *, bus=NVME, namespace=1, identify=(), **properties):
    """Capitalised keys are properties of MSFT_Disk. An NVMe drive's are as the in-box driver fills them in."""
    eui = f"00253841{number:08X}"
    names = {"SerialNumber": serial, "AdapterSerialNumber": "HBA0001", "UniqueId": f"50000000{number:08X}"}
    if bus == NVME:
        grouped = "_".join(eui[start : start + 4] for start in range(0, 16, 4))
        names = {"SerialNumber": f"{grouped}.", "AdapterSerialNumber": f"{serial:<20}_0001", "UniqueId": f"eui.{eui}"}
    controller = {"sn": serial, "oacs": 0xA, "fna": 4, "sanicap": 3, "tnvmcap": size, "unvmcap": 0, "nn": 1}
    return {
        "Number": number,
        **names,
        "Model": "Prüfling 3000",
        "FirmwareVersion": "1.0",
        "BusType": bus,
        "Size": size,
        "LogicalSectorSize": 512,
        **dict.fromkeys(("IsBoot", "IsSystem", "BootFromDisk", "IsClustered", "IsOffline", "IsReadOnly"), False),
        "adapter": serial,
        "unit": namespace - 1,
        "identify": {**controller, **dict(identify)} if bus == NVME and identify is not None else None,
        "driver": ["stornvme" if bus == NVME else "storahci", "10.0.20348.1"],
        "trim": True,
        "erases": True,
        "times_out": False,
        "needs_pages": False,
        "zoned": 0,
        "partitions": [],
        **dict.fromkeys(("pool", "space", "Guid")),
        "unmade": False,
        "is_basic": True,
        **properties,
    }
