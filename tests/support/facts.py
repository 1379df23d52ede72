"""Facts of a drive that is not there, for plans that are not run."""

from ansible_collections.ssd.lab.plugins.module_utils.schema.survey import EraseMethod

TB = 10**12


def drive(capacity=TB, protocol="nvme", sector_size=512, says_unit=None, **entry):
    """A change that makes the scratch file's facts those of a drive whose cache is on."""

    def change(facts):
        device = facts["devices"]["scratch"]
        device["entry"].update(file=None, size=None, serial="S", **entry)
        device["found"].update(kind="block", capacity=capacity, protocol=protocol, sector_size=sector_size)
        shape = {"capacity": capacity, "sectors": {"size": sector_size}, "write_cache": True}
        erases = [vars(EraseMethod("nvme-format-user"))]
        device["survey"].update(shape=shape, original=shape, full_capacity=capacity, erase_methods=erases)
        device["survey"]["indirection_unit"] = says_unit

    return change
